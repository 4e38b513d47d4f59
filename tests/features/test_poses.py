import json

import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.features.reader import ClipReader, ReadOptions
from support.commands import SHARED, needs_shared


def write_openpose(folder, frames):
    """frames: each a list of people, as (25, 3) body points."""
    folder.mkdir()
    for number, people in enumerate(frames):
        content = {
            "people": [{"pose_keypoints_2d": np.ravel(person).tolist()} for person in people]
        }
        (folder / f"clip_{number}_keypoints.json").write_text(json.dumps(content))
    return folder


def body(scale=1.0, shift=0.0, wrist=3.0, shoulders=True):
    points = np.zeros((25, 3))
    points[[2, 5, 4]] = [[-1, 0, shoulders], [1, 0, shoulders], [wrist, 2, 1]]
    return points * [scale, scale, 1] + [shift, shift, 0]


def read(path, fps=25, source_fps=25):
    return ClipReader.extracting(path, ReadOptions(source_fps=source_fps), fps).read(path)


def test_points_are_measured_in_shoulder_widths_and_never_from_a_later_frame(tmp_path):
    bystander = body(wrist=9) * [1, 1, 0.1]
    frames = [
        [body(shoulders=False)],
        [bystander, body(50, 300)],
        [body(50, 300, 4, shoulders=False)],
        [],
        [body(2, -7)],
    ]
    points = read(write_openpose(tmp_path / "clip", frames)).reshape(5, 25, 2)
    assert points[:, 4].tolist() == [[0, 0], [1.5, 1], [2, 1], [0, 0], [1.5, 1]]
    assert not points[:, 10].any()


def test_poses_are_resampled_in_natural_order(tmp_path):
    folder = write_openpose(tmp_path / "clip", [[body(wrist=2 * number)] for number in range(12)])
    assert read(folder, fps=25, source_fps=50)[:, 8].tolist() == [0, 2, 4, 6, 8, 10]


def test_a_clip_without_shoulders_is_refused(tmp_path):
    with pytest.raises(InputError, match="both shoulders"):
        read(write_openpose(tmp_path / "clip", [[body(shoulders=False)]]))


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("poses/mediapipe.pose", (178, 356)),
        ("poses/openpose.pose", (97, 274)),
        ("poses/autsl_holistic.pose", (36, 1086)),
        ("openpose", (3, 274)),
    ],
)
def test_real_files_load(name, shape):
    features = read(SHARED / name)
    assert features.shape == shape and 0.2 < np.abs(features).mean() < 2


@needs_shared
def test_layouts_must_match(tmp_path):
    reader = ClipReader.extracting(SHARED / "poses" / "openpose.pose", ReadOptions(source_fps=25))
    assert reader.read(SHARED / "openpose").shape == (3, 274)
    with pytest.raises(
        InputError, match=r"pose layout \(POSE_LANDMARKS 8.*pose layout \(pose_keypoints_2d 25"
    ):
        reader.read(SHARED / "poses" / "mediapipe.pose")
    (tmp_path / "cut.pose").write_bytes(
        (SHARED / "poses" / "autsl_holistic.pose").read_bytes()[:200_000]
    )
    with pytest.raises(InputError, match=r"not a whole \.pose file"):
        read(tmp_path / "cut.pose")
