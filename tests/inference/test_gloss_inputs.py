"""What people give a model that translates glosses."""

import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.inference.transcripts import write_translations
from slt_fairseq.serve.server import CaptionServer
from support.gloss_models import gloss_model


def test_a_bad_file_stops_no_other(tmp_path):
    model = gloss_model()
    (tmp_path / "good.txt").write_text("A B\nC\n")
    (tmp_path / "table.txt").write_text("A\nB\tC\n")
    files = [tmp_path / name for name in ("table.txt", "good.txt", "absent.txt")]
    table, *good, absent = write_translations(model, files, f"{tmp_path}/out/")
    assert "table.txt, line 2: this has several columns" in table.error
    assert "absent.txt" in absent.error
    assert [result.text for result in good] == model.translate(["A B", "C"])
    assert [path.name for path in (tmp_path / "out").glob("*.txt")] == ["good.txt"]


def test_a_list_of_glosses_is_a_sentence():
    model = gloss_model()
    [listed, joined] = model.run([["C", "A", "B"], "C A B"])
    assert listed.words == joined.words
    assert listed.duration_ms == 3000


@pytest.mark.parametrize("number", [-1, 4.5, 7])
def test_a_number_that_is_no_gloss_is_refused(number):
    model = gloss_model()
    frames = np.array([[6], [number]], np.float32)
    with pytest.raises(InputError, match="no gloss's number"):
        model.translate([frames])
    with pytest.raises(InputError, match="no gloss's number"):
        model.stream().push(frames)


def test_a_gloss_in_another_case_is_pointed_out():
    [result] = gloss_model().run(["a B x"])
    assert result.notice.endswith("know a, x. Letter case counts, and it does know A.")


def test_glosses_are_never_split_or_served_as_signing():
    model = gloss_model()
    with pytest.raises(InputError, match="there are 400 glosses"):
        model.translate(["A B " * 200])
    with pytest.raises(InputError, match="finding sentences needs one that reads signing"):
        model.translate(["A B"], endless=True)
    with pytest.raises(InputError, match="the server needs one that reads signing"):
        CaptionServer(model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"concensus": 8}, "no setting 'concensus'"), ({"nbest": 150}, "--nbest can be at most 100")],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        gloss_model().run(["A"], **settings)
