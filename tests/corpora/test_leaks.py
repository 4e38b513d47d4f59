import json
import shutil

import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.data.description import Description

HEADER = "id|features|start|end|text"
LONG = "A B C D E F G H I"


@pytest.fixture
def prepare(lab):
    lab.record("talk", "other")
    shutil.copy(lab.path("talk.npy"), lab.path("copy.npy"))
    lab.path("sub/link.npy").symlink_to(lab.path("talk.npy"))

    def run(train, dev, header=HEADER, **options):
        train = lab.table("train.tsv", header, *train)
        return lab.prepare(train=train, dev=lab.table("dev.tsv", header, *dev), **options)

    return run


@pytest.mark.parametrize(
    ("train", "dev", "cause"),
    [
        ("a|talk.npy|||hi", "b|copy.npy|||ho", "features are equal"),
        ("a|talk.npy|||hi", "b|talk.npy|1|2|ho", "overlap"),
        ("a|talk.npy|1|2|hi", "b|talk.npy|||ho", "overlap"),
        ("a|talk.npy|1|3|hi", "b|sub/../talk.npy|2|4|ho", "overlap"),
        ("a|talk.npy|1|3|hi", "b|sub/link.npy|2|4|ho", "overlap"),
        ("a|talk.npy|1|3|hi", "b|copy.npy|2|4|ho", "overlap"),
        ("monday-news|talk.npy|||hi", "monday-news|other.npy|||hi", "id and text are equal"),
    ],
)
def test_a_clip_in_two_splits_is_refused(lab, prepare, train, dev, cause):
    with pytest.raises(InputError, match=f"dev.tsv, line 2.*train.tsv, line 2.*{cause}"):
        prepare([train], [dev], skip_bad=True)
    assert not lab.out.exists()


def test_a_long_clip_is_found_behind_short_ones(prepare):
    train = ["a|talk.npy|0|9|hi", "b|talk.npy|1|2|hi", "c|talk.npy|3|4|hi"]
    with pytest.raises(InputError, match=r"train\.tsv, line 2"):
        prepare(train, ["d|talk.npy|6|7|ho"])


@pytest.mark.parametrize(
    ("train", "dev"),
    [
        ("a|talk.npy|1|2.1|hi", "b|talk.npy|2.1|3|hi"),
        ("a|talk.npy|1|3|hi", "b|other.npy|1|3|hi"),
        ("1|talk.npy|||hi", "1|other.npy|||hi"),
        ("clip_001|talk.npy|||hi", "clip_001|other.npy|||hi"),
        ("first|talk.npy|||hi", "first|other.npy|||ho"),
    ],
)
def test_what_is_no_leak(prepare, train, dev):
    assert prepare([train], [dev]).description.leak_warning is None


@pytest.mark.parametrize(("glosses", "is_leak"), [([0, 2, 1], False), ([0, 1, 2] * 3, True)])
def test_equal_one_hot_glosses_count_only_when_long(lab, prepare, glosses, is_leak):
    for name in ("x", "y"):
        np.save(lab.path(f"{name}.npy"), np.eye(3)[glosses].repeat(4, axis=0))
    folder = prepare(["a|x.npy|||hi"], ["b|y.npy|||hi"], allow_leaks=True)
    assert bool(folder.description.leaks) == is_leak


def test_a_source_of_glosses(prepare):
    options = {"header": "id|gloss|text", "source": "gloss", "allow_leaks": True}
    short = [f"{number}|A G{number}|text {number}" for number in range(30)]
    assert not prepare(short, short[:5], **options).description.leaks
    assert not prepare([f"1|{LONG}|hi"], [f"2|{LONG}|ho"], **options).description.leaks
    assert prepare([f"1|{LONG}|hi"], [f"2|{LONG}|hi"], **options).description.leaks == {"dev": 1}
    assert prepare(short, short[:20], **options).description.leaks == {"dev": 20}


def test_a_leak_that_is_meant_is_recorded(lab, prepare):
    folder = prepare(["a|talk.npy|||hi"], ["b|copy.npy|||hi", "c|other.npy|||hi"], allow_leaks=True)
    assert "1 of dev" in folder.description.leak_warning
    assert Description.from_plain(folder.description.to_plain()).leaks == {"dev": 1}
    assert json.loads((lab.out / "config.json").read_text())["format_version"] == 2
