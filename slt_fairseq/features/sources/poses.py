"""pose-format's .pose files."""

import struct
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.common.files import require_small_enough
from slt_fairseq.common.keypoints import PointLayout, holistic, layout_of_parts, openpose, wholebody
from slt_fairseq.features.people import follow_points
from slt_fairseq.features.sources.base import Poses, PoseSource, register_source

_SHOULDER_NAMES = (
    ("LEFT_SHOULDER", "RIGHT_SHOULDER"),
    ("LShoulder", "RShoulder"),
    ("left_shoulder", "right_shoulder"),
)
_PARTS = {
    "POSE_LANDMARKS": "body",
    "FACE_LANDMARKS": "face",
    "LEFT_HAND_LANDMARKS": "left_hand",
    "RIGHT_HAND_LANDMARKS": "right_hand",
    "pose_keypoints_2d": "body",
    "face_keypoints_2d": "face",
    "hand_left_keypoints_2d": "left_hand",
    "hand_right_keypoints_2d": "right_hand",
    "BODY": "body",
    "FACE": "face",
    "LEFT_HAND": "left_hand",
    "RIGHT_HAND": "right_hand",
}
_HAND_POINTS = 21
_PARSING = threading.Lock()  # pose-format keeps the last header that it read in a global


@register_source("pose")
class PoseFile(PoseSource):
    endings = (".pose",)

    def poses(self) -> Poses:
        pose = self._read()
        components = {part.name: len(part.points) for part in pose.header.components}
        shoulders = _shoulders([name for part in pose.header.components for name in part.points])
        confidence = np.asarray(pose.body.confidence)
        coordinates = np.ma.getdata(pose.body.data)
        people = np.array(coordinates[..., :2])
        people[~(confidence > 0)] = np.nan
        points = people[:, 0]
        if people.shape[1] > 1 or self.options.person:
            points = np.empty_like(points)
            first_listed = -np.arange(people.shape[1])
            frames = ((frame, first_listed.tolist()) for frame in people)
            self.notices.update(follow_points(frames, points, shoulders, self.options.person))
        poses = poses_of(points, float(pose.body.fps), components, shoulders)
        return replace(poses, had_depth=coordinates.shape[-1] > 2)

    def _read(self) -> Any:
        pose_format = require_extra("pose_format", "pose")
        require_small_enough(self.path)
        content = self.path.read_bytes()
        try:
            with _PARSING:
                pose = pose_format.Pose.read(content)
                _require_all_frames(content, pose)
        except Exception as error:  # its reader fails in many ways on a damaged file
            raise InputError(f"this is not a whole .pose file ({first_line(error)}).") from None
        if 0 in pose.body.data.shape or not pose.body.fps > 0:
            raise InputError("the .pose file has no frames, no person or no frame rate.")
        return pose


def poses_of(
    points: np.ndarray, fps: float, components: dict[str, int], shoulders: tuple[int, int]
) -> Poses:
    """Tell the body's parts by their components' names. World landmarks, in metres, are apart."""
    in_picture = {name: count for name, count in components.items() if "WORLD" not in name.upper()}
    is_pictured = np.repeat([name in in_picture for name in components], list(components.values()))
    pictured = np.flatnonzero(is_pictured)
    if not is_pictured[list(shoulders)].all():
        raise InputError("the pose layout has no shoulders in the picture's coordinates.")
    left, right = np.searchsorted(pictured, shoulders)
    layout = _layout(in_picture, (int(left), int(right)))
    return Poses(points, fps, components, shoulders, layout, pictured)


def _layout(components: dict[str, int], shoulders: tuple[int, int]) -> PointLayout:
    counts = {}
    for name, count in components.items():
        part = _PARTS.get(name, name)
        is_reduced_hand = part.endswith("_hand") and count != _HAND_POINTS
        counts[f"other {name}" if is_reduced_hand or part in counts else part] = count
    layout = layout_of_parts("unknown", counts, 2, shoulders)
    for known in (holistic(2), openpose(2), wholebody(2)):
        if (known.points, known.parts, known.shoulders) == (layout.points, layout.parts, shoulders):
            return known
    return layout


def _shoulders(names: list[str]) -> tuple[int, int]:
    for left, right in _SHOULDER_NAMES:
        if left in names and right in names:
            return names.index(left), names.index(right)
    raise InputError("the pose layout has no shoulders to centre and scale by.")


def _require_all_frames(content: bytes, pose: Any) -> None:
    """pose-format counts a version 0.1 file's frames by its size, and misreads one cut short."""
    if round(pose.header.version, 3) != 0.1:
        return
    from pose_format.pose_header import PoseHeader
    from pose_format.utils.reader import BufferReader

    reader = BufferReader(content)
    PoseHeader.read(reader)
    _, declared = struct.unpack_from("<HH", content, reader.read_offset)
    if declared != len(pose.body.data) % 2**16:
        raise ValueError(f"it has {len(pose.body.data)} of {declared} frames")
