"""Key points from pose-format's .pose files and from folders of OpenPose JSON."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.common.files import read_text, require_small_enough
from slt_fairseq.features.images import files_in

_OPENPOSE_PARTS = (
    "pose_keypoints_2d",
    "face_keypoints_2d",
    "hand_left_keypoints_2d",
    "hand_right_keypoints_2d",
)
_OPENPOSE_SHOULDERS = (5, 2)
_SHOULDER_NAMES = (
    ("LEFT_SHOULDER", "RIGHT_SHOULDER"),
    ("LShoulder", "RShoulder"),
    ("left_shoulder", "right_shoulder"),
)


@dataclass(frozen=True)
class Poses:
    points: (
        np.ndarray
    )  # (frames, points, 2), NaN where missing. Depth is left out: its unit differs between tools.
    fps: float
    layout: str
    shoulders: tuple[int, int]

    def normalized(self) -> Iterator[tuple[np.ndarray, float]]:
        """Each frame's values and time: measured from between the shoulders, in shoulder widths, and 0 where missing.

        A frame without both shoulders uses the last that had them, so nothing depends on a later frame.
        """
        centre, width = np.full(2, np.nan), 1.0
        for number, frame in enumerate(self.points):
            left, right = frame[list(self.shoulders)]
            if (span := float(np.linalg.norm(left - right))) > 1e-6:
                centre, width = (left + right) / 2, span
            values = np.nan_to_num((frame - centre) / width, nan=0, posinf=0, neginf=0)
            yield values.astype(np.float32).ravel(), number / self.fps
        if np.isnan(centre).any():
            raise InputError(
                "no frame shows both shoulders, so the points cannot be centred and scaled."
            )


def _layout(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def read_pose_file(path: Path) -> Poses:
    pose_format = require_extra("pose_format", "pose")
    require_small_enough(path)
    try:
        content = path.read_bytes()
        pose = pose_format.Pose.read(content)
        _require_all_frames(content, pose)
    except Exception as error:  # its reader fails in many ways on a damaged file
        raise InputError(f"this is not a whole .pose file ({first_line(error)}).") from None
    data, confidence = pose.body.data, np.asarray(pose.body.confidence)
    if 0 in data.shape or not pose.body.fps > 0:
        raise InputError("the .pose file has no frames, no person or no frame rate.")
    names = [name for part in pose.header.components for name in part.points]
    pairs = [
        (names.index(left), names.index(right))
        for left, right in _SHOULDER_NAMES
        if left in names and right in names
    ]
    if not pairs:
        raise InputError("the pose layout has no shoulders to centre and scale by.")
    points = np.where(confidence[:, 0, :, None] > 0, np.ma.getdata(data)[:, 0, :, :2], np.nan)
    return Poses(
        points,
        float(pose.body.fps),
        _layout({part.name: len(part.points) for part in pose.header.components}),
        pairs[0],
    )


def _require_all_frames(content: bytes, pose: Any) -> None:
    """pose-format counts a version 0.1 file's frames by its size, and so misreads one that is cut short."""
    if round(pose.header.version, 3) == 0.1:
        from pose_format.pose_header import PoseHeader
        from pose_format.utils.reader import BufferReader

        reader = BufferReader(content)
        PoseHeader.read(reader)
        _, declared = struct.unpack_from("<HH", content, reader.read_offset)
        if declared != len(pose.body.data) % 2**16:
            raise ValueError(f"it has {len(pose.body.data)} of {declared} frames")


def read_openpose(folder: Path, fps: float) -> Poses:
    frames = {path: _clearest_person(path) for path in files_in(folder, (".json",))}
    seen = [
        {part: len(points) for part, points in person.items()}
        for person in frames.values()
        if person
    ]
    if not seen or seen[0].get(_OPENPOSE_PARTS[0], 0) <= max(_OPENPOSE_SHOULDERS):
        raise InputError("no frame has a person's body points.")
    counts = {
        part: count
        for part in _OPENPOSE_PARTS
        if (count := max(frame.get(part, 0) for frame in seen))
    }
    points = np.full((len(frames), sum(counts.values()), 2), np.nan)
    starts = dict(zip(counts, np.cumsum([0, *counts.values()])))
    for row, (path, person) in zip(points, frames.items()):
        for part, values in person.items():
            if len(values) != counts[part]:
                raise InputError(
                    f"{path.name} has {len(values)} {part}, but other frames have {counts[part]}."
                )
            row[starts[part] : starts[part] + len(values)] = np.where(
                values[:, 2:] > 0, values[:, :2], np.nan
            )
    return Poses(points, fps, _layout(counts), _OPENPOSE_SHOULDERS)


def _clearest_person(path: Path) -> dict[str, np.ndarray]:
    """Each part's (points, 3) x, y and confidence. Empty if nobody is in the frame."""
    text = read_text(path)
    try:
        people = [
            {
                part: np.array(person[part], np.float32).reshape(-1, 3)
                for part in _OPENPOSE_PARTS
                if person.get(part)
            }
            for person in json.loads(text)["people"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path.name} is not a whole OpenPose frame.") from None
    return max(
        people, key=lambda person: sum(part[:, 2].sum() for part in person.values()), default={}
    )
