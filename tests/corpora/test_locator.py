import pytest

from slt_fairseq import InputError
from slt_fairseq.corpora.locator import ClipLocator
from support.corpora import ids, mark_of, marks

CUE = "1\n00:00:01,000 --> 00:00:02,000\nhello\n"


def test_features_win_over_key_points_and_those_over_their_drawing(lab):
    forms = ["npy/x.npy", "pose/x.pose", "json/x", "video/x.mp4", "pictures/x"]
    files = [
        "npy/x.npy",
        "pose/x.pose",
        "json/x/0_keypoints.json",
        "video/x.mp4",
        "pictures/x/0.png",
    ]
    for form, file in reversed(list(zip(forms, files))):
        lab.write(file, "")
        assert ClipLocator(lab.folder).find("x") == lab.folder / form


def test_two_clips_of_one_name_and_form_are_refused(lab):
    lab.record("a/x", "b/x")
    with pytest.raises(InputError, match="could be the clip x"):
        ClipLocator(lab.folder).find("x")


def test_a_link_back_up_ends_the_search(lab):
    lab.record("a/x")
    (lab.folder / "a" / "up").symlink_to(lab.folder)
    assert ClipLocator(lab.folder).find("x") == lab.folder / "a" / "x.npy"


@pytest.mark.parametrize("part", ["2", "take2", "b"])
def test_only_a_language_code_is_dropped_from_a_subtitles_name(lab, part):
    lab.record("x")
    with pytest.raises(InputError, match=rf"x\.{part}\.\* is missing"):
        lab.split(lab.write(f"x.{part}.srt", CUE))


@pytest.fixture
def days(lab):
    return [lab.write(f"labels/day{number}/take.srt", CUE) for number in (1, 2)]


def test_takes_of_one_name_each_get_their_own_recording(lab, days):
    lab.record("features/day1/take", "features/day2/take")
    split = lab.split(days, clips=lab.folder / "features")
    assert marks(split) == [mark_of("features/day1/take"), mark_of("features/day2/take")]
    assert ids(split) == ["day1/take/1", "day2/take/1"]


def test_takes_of_one_name_beside_their_labels(lab, days):
    lab.record("labels/day1/take", "labels/day2/take")
    assert marks(lab.split(days)) == [mark_of("labels/day1/take"), mark_of("labels/day2/take")]


@pytest.mark.parametrize("recording", ["features/day1/take", "features/take"])
def test_one_days_recording_never_serves_the_other(lab, days, recording):
    lab.record(recording)
    with pytest.raises(InputError, match=r"day2/take\.srt, cue 1: .* is missing"):
        lab.split(days, clips=lab.folder / "features")


def test_nor_when_only_the_other_days_labels_are_given(lab, days):
    lab.record("features/day1/take")
    with pytest.raises(InputError, match="is missing"):
        lab.split(days[1], clips=lab.folder / "features")
