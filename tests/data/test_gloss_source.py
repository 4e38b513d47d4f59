import json

import pytest

from slt_fairseq import InputError
from slt_fairseq.text.symbols import UNK
from support.commands import SHARED, needs_shared


@pytest.fixture
def tables(lab):
    return {
        "train": lab.table("train.tsv", "id|gloss|text", "a|SUN WARM|it is warm", "b|SUN|sunny"),
        "dev": lab.table("dev.tsv", "id|gloss|text", "c|WARM RAIN|warm rain"),
        "source": "gloss",
    }


def test_each_gloss_is_a_frame_that_holds_its_number(lab, tables):
    folder = lab.prepare(**tables, teacher=None)
    assert folder.description.features.glosses == ("SUN", "WARM")
    assert folder.description.glosses.symbols == ()
    assert folder.split("train").frames(0).tolist() == [[4], [5]]
    assert folder.split("dev").frames(0).tolist() == [[5], [UNK]]
    assert folder.split("dev").sentence_embeddings is None
    assert "1 of dev's 2 glosses do not occur in train" in lab.notices
    assert json.loads((lab.out / "config.json").read_text())["format_version"] == 2


def test_a_model_of_other_source_glosses_is_refused(lab, tables):
    first = lab.prepare(**tables).description
    lab.table("train.tsv", "id|gloss|text", "a|SUN HOT|it is warm", "b|SUN|sunny")
    with pytest.raises(InputError, match="the corpus has another"):
        first.require_same_features(lab.prepare(**tables).description)


def test_a_row_without_glosses_is_bad(lab, tables):
    lab.table("dev.tsv", "id|gloss|text", "c|SUN|sun", "d||rain")
    with pytest.raises(InputError, match="line 3: there are no glosses"):
        lab.prepare(**tables)


@pytest.mark.parametrize("option", [{"frame_ms": 40}, {"store": "float16"}, {"clips": "."}])
def test_options_for_clips_are_refused(lab, tables, option):
    with pytest.raises(InputError, match="does not apply"):
        lab.prepare(**tables, **option)


def test_a_corpus_needs_no_clips(lab):
    table = lab.write("t.corpus.csv", "name|video|speaker|orth|translation\na|a/*.png|S1|SUN|sun\n")
    assert lab.split(table, "phoenix14t", source="gloss").frames(0).tolist() == [[4]]


@needs_shared
def test_the_sentences_that_phoenix_repeats_are_no_leak(lab):
    tables = {name: SHARED / "stmc" / f"predicted.{name}.tsv" for name in ("train", "dev", "test")}
    folder = lab.prepare(**tables, source="gloss")
    assert [len(folder.split(name)) for name in tables] == [7096, 519, 642]
