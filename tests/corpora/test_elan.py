import shutil

import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.corpora.eaf import Annotation
from slt_fairseq.corpora.elan import _GlossLine
from support.commands import SHARED, needs_shared, slt
from support.corpora import cuts, mark_of, marks

DIALOGUE = {
    ("Text A", "P1"): [(500, 2000, "the kettle is empty"), (5000, 6500, "I will fill it")],
    ("Text B", "P2"): [(1500, 4500, "there is water outside")],
    ("Signs A", "P1"): [(600, 900, "KETTLE"), (1600, 1900, "EMPTY")],
    ("Signs B", "P2"): [(1600, 1900, "WATER")],
}
BOTH = ["Text A", "Text B"]


def write_elan(lab, name, tiers, cameras, origin_ms=0):
    document = pympi.Eaf()
    for camera in cameras:
        url = f"file:///C:/lab/{camera.replace(' ', '%20')}.mp4"
        relative = f"./{camera}.mp4"
        document.add_linked_file(url, relative, "video/mp4", time_origin=str(origin_ms))
    for (tier, participant), annotations in tiers.items():
        document.add_tier(tier, part=participant)
        for annotation in annotations:
            document.add_annotation(tier, *annotation)
    document.to_file(str(lab.path(name)))
    return lab.path(name)


@pytest.fixture
def dialogue(lab):
    cameras = ["talk_wide", "talk_a", "talk_b"]
    lab.record(*cameras)
    return write_elan(lab, "talk.eaf", DIALOGUE, cameras)


def test_sentences_glosses_of_both_hands_and_the_time_origin(lab):
    tiers = {
        ("text", "Ann"): [(2000, 3000, "second"), (0, 1000, "first"), (1200, 1400, " ")],
        ("right", "Ann"): [(0, 400, "BOTH"), (700, 900, "LAST ONE"), (2000, 2400, "BOTH")],
        ("left", ""): [(50, 420, "BOTH"), (450, 600, "LEFT")],
        ("mouth", "Ann"): [(0, 400, "bo")],
    }
    file = write_elan(lab, "r.eaf", tiers, ["r cam"], origin_ms=1000)
    lab.record("clips/r cam")
    options = {"clips": lab.folder / "clips", "gloss_tiers": ["right", "left"]}
    split = lab.split(file, "elan", text_tier="text", **options)
    assert [(entry.id, entry.text, entry.gloss, entry.signer) for entry in split.entries] == [
        ("r/1", "first", "BOTH LEFT LAST_ONE", "Ann"),
        ("r/2", "second", "BOTH", "Ann"),
    ]
    assert cuts(split) == [(10, 19), (30, 39)]
    assert "unused tiers: mouth" in lab.notices
    with pytest.raises(InputError, match=r"r\.eaf: there is no tier 'english'.*'left'"):
        lab.split(file, "elan", text_tier="english", **options)


@pytest.mark.parametrize("tiers", [BOTH, ["Text B"]])
def test_a_camera_is_never_chosen_in_silence(lab, dialogue, tiers):
    lab.path("talk_wide.npy").unlink()
    lab.path("talk_b.npy").unlink()
    with pytest.raises(InputError, match="links the cameras talk_wide, talk_a, talk_b"):
        lab.split(dialogue, "elan", text_tier=tiers, skip_bad=True)


@pytest.mark.parametrize(
    "pairs",
    [["Text A=_a", "Text B=_b"], ["P1=a", "P2=talk_b.mp4"], ["Text A=t*_a", "talk_b"]],
)
def test_each_tier_has_its_own_camera_and_glosses(lab, dialogue, pairs):
    glosses = ["Signs B", "Signs A"]
    split = lab.split(dialogue, "elan", text_tier=BOTH, tier_camera=pairs, gloss_tiers=glosses)
    assert marks(split) == [mark_of("talk_a"), mark_of("talk_a"), mark_of("talk_b")]
    assert [entry.gloss for entry in split.entries] == ["KETTLE EMPTY", "", "WATER"]
    assert [entry.signer for entry in split.entries] == ["P1", "P1", "P2"]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["Text A=_a"], "which shows the signer of the tier 'Text B'"),
        (["Text A=talk", "Text B=_b"], "links the cameras"),
        (["Text A=_c", "Text B=_b"], "gives _c for the tier 'Text A', but the file links"),
        (["_a", "Txet B=_b"], "'Txet B' is no text tier"),
    ],
)
def test_an_unclear_pairing_is_refused(lab, dialogue, pairs, message):
    with pytest.raises(InputError, match=message):
        lab.split(dialogue, "elan", text_tier=BOTH, tier_camera=pairs)


def test_no_other_recording_stands_in_for_a_missing_camera(lab, dialogue):
    lab.path("talk_b.npy").unlink()
    lab.record("talk")
    with pytest.raises(InputError, match=r"talk_b\.\* is missing"):
        lab.split(dialogue, "elan", text_tier=BOTH, tier_camera=["P1=_a", "P2=_b"])


def test_every_text_tier_counts_and_a_file_may_lack_one(lab):
    solo = {key: value for key, value in DIALOGUE.items() if key[1] == "P1"}
    files = [
        write_elan(lab, "one.eaf", DIALOGUE, ["one"]),
        write_elan(lab, "solo.eaf", solo, ["solo"]),
    ]
    lab.record("one", "solo")
    flags = ["--text-tier", "Text A", "--text-tier", "Text B", "--frame-ms", 100, "--allow-leaks"]
    flags += ["--teacher", "none", "--out", lab.out]
    output = slt("prepare", "elan", "--train", *files, "--dev", files[0], *flags).ok()
    assert len((lab.out / "train.jsonl").read_text().splitlines()) == 5
    assert len((lab.out / "dev.jsonl").read_text().splitlines()) == 3
    assert "solo.eaf has no tier 'Text B'" in output
    assert "P1 and P2 are cut from one recording" in output


def test_glosses_of_an_unknown_signer_must_be_paired(lab):
    unnamed = {(tier, ""): annotations for (tier, _), annotations in DIALOGUE.items()}
    file = write_elan(lab, "one.eaf", unnamed, ["one"])
    lab.record("one")
    with pytest.raises(InputError, match="Say whose it is"):
        lab.split(file, "elan", text_tier=BOTH, gloss_tiers="Signs B")
    split = lab.split(file, "elan", text_tier=BOTH, gloss_tiers="Text B=Signs B")
    assert [entry.gloss for entry in split.entries] == ["", "", "WATER"]


def test_another_signers_glosses_are_refused(lab, dialogue):
    with pytest.raises(InputError, match="participant P2"):
        lab.split(dialogue, "elan", text_tier="Text A", gloss_tiers="Signs B", tier_camera="_a")


def test_the_cameras_of_a_dialogue_stay_in_one_split(lab):
    files = []
    for name in "xyz":
        cameras = [f"{name}_a", f"{name}_b"]
        lab.record(*cameras)
        files.append(write_elan(lab, f"{name}.eaf", DIALOGUE, cameras))
    folder = lab.prepare("elan", files=files, text_tier=BOTH, tier_camera=["P1=_a", "P2=_b"])
    for name in folder.split_names:
        assert [entry.signer for entry in folder.split(name).entries] == ["P1", "P1", "P2"]


def test_days_whose_cameras_have_one_name(lab):
    files = [write_elan(lab, f"day{n}/talk{n}.eaf", DIALOGUE, ["cam"]) for n in (1, 2)]
    lab.record("features/day1/cam")
    options = {"text_tier": "Text B", "clips": lab.folder / "features"}
    with pytest.raises(InputError, match=r"talk2\.eaf.* is missing"):
        lab.split(files, "elan", **options)
    lab.record("features/day2/cam")
    found = marks(lab.split(files, "elan", **options))
    assert found == [mark_of("features/day1/cam"), mark_of("features/day2/cam")]


def test_a_missing_attribute_is_named(lab):
    file = lab.write("bare.eaf", '<ANNOTATION_DOCUMENT VERSION="3.0"/>')
    with pytest.raises(InputError, match=r"it lacks noNamespaceSchemaLocation\. Open it in ELAN"):
        lab.split([file], "elan", text_tier="Text A")


def test_a_damaged_file_is_listed_and_can_be_skipped(lab):
    files = [write_elan(lab, "one.eaf", DIALOGUE, ["one"]), lab.write("cut.eaf", "<ANNOT")]
    lab.record("one")
    with pytest.raises(InputError, match=r"cut\.eaf: this is not a whole ELAN file"):
        lab.split(files, "elan", text_tier="Text A")
    assert len(lab.split(files, "elan", text_tier="Text A", skip_bad=True)) == 2


SIGNS = st.lists(
    st.tuples(st.integers(0, 30), st.integers(1, 9), st.sampled_from("AB")), max_size=8
)


@given(SIGNS, SIGNS, st.integers(0, 20), st.integers(1, 30))
def test_the_search_for_glosses_equals_the_literal_rule(right, left, start, length):
    right, left = (
        sorted(Annotation(begin, begin + lasts, name) for begin, lasts, name in hand)
        for hand in (right, left)
    )

    def is_on_the_right_too(sign):
        same = [other for other in right if other.text == sign.text]
        return any(sign.start_ms < other.end_ms and other.start_ms < sign.end_ms for other in same)

    signs = right + [sign for sign in left if not is_on_the_right_too(sign)]
    signs.sort(key=lambda sign: sign.start_ms)
    inside = [sign for sign in signs if start <= (sign.start_ms + sign.end_ms) / 2 < start + length]
    found = _GlossLine([right, left]).between(start, start + length)
    assert found.split() == [sign.text for sign in inside]


@needs_shared
def test_a_dialogue_of_the_public_dgs_corpus(lab):
    lab.record("1413485_1c", "1413485_1a1", "1413485_1b1", frames=6000)
    split = lab.split(
        SHARED / "elan" / "dgs_korpus_1413485.eaf",
        "elan",
        clips=lab.folder,
        text_tier=["Deutsche_Übersetzung_A", "Deutsche_Übersetzung_B"],
        tier_camera=["Deutsche_Übersetzung_A=1a1", "Deutsche_Übersetzung_B=1b1"],
        gloss_tiers=[f"Lexem_Gebärde_{hand}_{side}" for hand in "rl" for side in "AB"],
    )
    assert marks(split) == [mark_of("1413485_1a1")] * 47 + [mark_of("1413485_1b1")] * 84
    assert [entry.signer for entry in split.entries] == ["ber-36"] * 47 + ["ber-42"] * 84
    assert sum(bool(entry.gloss) for entry in split.entries) > 120


@needs_shared
@pytest.mark.parametrize(
    ("tier", "first_glosses"),
    [("words-timesub", "The quick"), ("words-symsub", "The quick"), ("gest_included", "hold")],
)
def test_dependent_tiers(lab, tier, first_glosses):
    file = shutil.copy(SHARED / "elan" / "sample_3.0.eaf", lab.folder)
    lab.record("r03_v20_s5", frames=25_000)
    split = lab.split(file, "elan", text_tier="text", gloss_tiers=tier)
    assert len(split) == 399
    assert split.texts[0] == "The quick brown fox 001"
    assert split.entries[0].gloss.startswith(first_glosses)
