import json

import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.common.keypoints import holistic, openpose
from slt_fairseq.features import kept_recordings
from slt_fairseq.features.frames import Span
from slt_fairseq.features.sources import poses
from support.commands import SHARED, needs_shared, slt
from support.recordings import (
    body,
    openpose_frame,
    read,
    reader_for,
    signer,
    write_openpose,
    write_pose,
)

NAN = float("nan")
WITH_WORLD = ("POSE_LANDMARKS", "POSE_WORLD_LANDMARKS")


def wrists(folder, **settings):
    """The right wrist's x in OpenPose's frames, as `body` took it."""
    return 2 * read(folder, **{"source_fps": 25, **settings})[:, 8]


@pytest.mark.parametrize(("extractor", "missing"), [("points", NAN), ("pose", 0)])
def test_points_are_in_shoulder_widths_and_never_from_a_later_frame(tmp_path, extractor, missing):
    frames = [
        [body(shoulders=False)],
        [body(300, scale=50)],
        [body(300, 4, scale=50, shoulders=False)],
        [],
        [body(-7, scale=2)],
    ]
    folder = write_openpose(tmp_path / "clip", frames)
    points = read(folder, source_fps=25, extractor=extractor).reshape(5, 25, 2)
    expected = [[missing] * 2, [1.5, 1], [2, 1], [missing] * 2, [1.5, 1]]
    np.testing.assert_array_equal(points[:, 4], expected)
    np.testing.assert_array_equal(points[:, 10], missing)


def test_poses_are_resampled_in_the_order_of_their_numbers(tmp_path):
    frames = [[body(wrist=number)] for number in range(12)]
    folder = write_openpose(tmp_path / "clip", frames, "{}.json")
    assert wrists(folder, source_fps=50).tolist() == [0, 2, 4, 6, 8, 10]


def test_frames_after_a_gap_keep_their_times(tmp_path):
    present = [*range(10), *range(35, 50)]
    folder = write_openpose(tmp_path / "clip", {number: [body(wrist=number)] for number in present})
    expected = [number if number in present else NAN for number in range(50)]
    np.testing.assert_array_equal(wrists(folder), expected)


def test_a_clip_without_shoulders_is_refused(tmp_path):
    with pytest.raises(InputError, match="both shoulders"):
        wrists(write_openpose(tmp_path / "clip", [[body(shoulders=False)]]))


def two_people():
    """Their order and confidence keep changing, both drift, and the first is lost in frame 5."""
    frames = []
    for number in range(12):
        leads = number % 4 < 2
        first = body(30 - number, wrist=1, confidence=0.9 if leads else 0.5)
        second = body(10 - number, wrist=2, confidence=0.7)
        frames.append([first, second] if number % 2 else [second, first])
    frames[5] = frames[5][1:]
    return frames


def test_one_person_is_followed_throughout_with_a_notice(tmp_path):
    folder = write_openpose(tmp_path / "clip", two_people())
    np.testing.assert_array_equal(wrists(folder), [1] * 5 + [NAN] + [1] * 6)
    assert wrists(folder, person=1).tolist() == [2] * 12
    output = slt("extract", folder, "--source-fps", 25, "--out", tmp_path / "out").ok()
    assert "2 people are in the picture" in output
    assert "--person" in output


def test_a_person_who_is_not_there_is_reported(tmp_path):
    folder = write_openpose(tmp_path / "clip", two_people())
    flags = ["--source-fps", 25, "--person", 3, "--out", tmp_path / "out"]
    assert "--person 3 is nobody" in slt("extract", folder, *flags).ok()


def test_a_pose_file_follows_its_first_person_when_the_places_swap(tmp_path):
    people = np.concatenate([signer([1] * 6, x=500), signer([2] * 6, x=100)], axis=1)
    people[3:] = people[3:, ::-1]
    path = write_pose(tmp_path / "two.pose", people)
    reader = reader_for(path)
    assert reader.read(path)[:, 4].tolist() == [1] * 6
    assert any("2 people" in remark for remark in reader.remarks())
    assert read(path, person=1)[:, 4].tolist() == [2] * 6


def test_one_of_two_cameras_must_be_chosen(tmp_path):
    cameras = []
    for camera, wrist in (("a1", 1), ("b1", 2)):
        name = f"talk_{camera}.640x360.frame_{{:013}}.keypoints.json"
        folder = write_openpose(tmp_path / "talk", [[body(wrist=wrist)]] * 4, name)
        frames = {str(number): openpose_frame([body(wrist=wrist)]) for number in range(4)}
        cameras.append({"id": "talk", "camera": camera, "frames": frames})
    single_file = tmp_path / "talk.openpose.json"
    single_file.write_text(json.dumps(cameras))
    for recording in (folder, single_file):
        with pytest.raises(InputError, match=r"2 cameras.*a1.*b1.*--view"):
            wrists(recording)
        with pytest.raises(InputError, match="--view c1 fits 0"):
            wrists(recording, view="c1")
        assert wrists(recording, view="b1").tolist() == [2] * 4


def test_world_landmarks_do_not_move_with_a_step_sideways(tmp_path):
    metres = signer([1, 2, 3], x=0) / 250
    features = {}
    for x in (150, 450):
        points = np.concatenate([signer([1, 2, 3], x), metres], axis=2)
        path = write_pose(tmp_path / f"{x}.pose", points, WITH_WORLD)
        reader = reader_for(path)
        features[x] = reader.read(path)
    np.testing.assert_array_equal(features[150], features[450])
    assert features[150][:, 4].tolist() == [1, 2, 3]
    assert any("world landmarks are left out" in remark for remark in reader.remarks())
    assert read(path, extractor="pose").shape == (3, 12)  # as models of release 0.1 take it


@pytest.fixture
def parsed(monkeypatch):
    """The .pose files that were read, in order."""
    paths = []
    parse = poses.PoseFile.poses

    def noting(source):
        paths.append(source.path)
        return parse(source)

    monkeypatch.setattr(poses.PoseFile, "poses", noting)
    return paths


def test_a_file_is_read_once_for_all_its_spans(tmp_path, parsed):
    paths = [write_pose(tmp_path / f"{name}.pose", signer(range(100))) for name in "ab"]
    reader = reader_for(paths[0])
    for second in range(4):
        for path in paths:
            assert reader.read(path, Span(second, second + 1))[0, 4] == 25 * second
    assert parsed == paths


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape", "layout"),
    [
        ("poses/mediapipe.pose", (178, 356), None),
        ("poses/openpose.pose", (97, 274), openpose()),
        ("poses/autsl_holistic.pose", (36, 1086), holistic(2)),
        ("openpose", (3, 274), openpose()),
    ],
)
def test_real_files_load_with_their_hands_known(name, shape, layout):
    reader = reader_for(SHARED / name, source_fps=25)
    features = reader.read(SHARED / name)
    assert features.shape == shape
    assert 0.2 < np.nanmean(np.abs(features)) < 2
    assert len(reader.points.parts["right_hand"]) == 21
    assert layout in (None, reader.points)


@needs_shared
def test_layouts_must_match(tmp_path):
    reader = reader_for(SHARED / "poses" / "openpose.pose", source_fps=25)
    assert reader.read(SHARED / "openpose").shape == (3, 274)
    with pytest.raises(InputError, match=r"\(POSE_LANDMARKS 8.*\(pose_keypoints_2d 25"):
        reader.read(SHARED / "poses" / "mediapipe.pose")
    content = (SHARED / "poses" / "autsl_holistic.pose").read_bytes()
    (tmp_path / "cut.pose").write_bytes(content[:200_000])
    with pytest.raises(InputError, match=r"not a whole \.pose file"):
        read(tmp_path / "cut.pose")


def test_rows_that_jump_between_large_files_read_each_only_a_few_times(
    tmp_path, parsed, monkeypatch
):
    monkeypatch.setattr(kept_recordings, "_MOST_BYTES", 0)
    paths = [write_pose(tmp_path / f"{start}.pose", signer(range(start, 300))) for start in (0, 7)]
    reader = reader_for(paths[0])
    for second in range(10):
        for path in paths:
            assert reader.read(path, Span(second, second + 1))[0, 4] == 25 * second + int(path.stem)
    assert len(parsed) <= 9  # of 21 without the scratch file
