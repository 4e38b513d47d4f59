"""OpenPose's JSON: a folder with a file a frame, or the Public DGS Corpus's single file."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import MAX_BYTES, read_text, require_small_enough
from slt_fairseq.features.people import follow_points
from slt_fairseq.features.sources.base import Poses, PoseSource, register_source
from slt_fairseq.features.sources.numbering import choose_view, numbered_frames
from slt_fairseq.features.sources.poses import poses_of

_BODY = "pose_keypoints_2d"
_PARTS = (_BODY, "face_keypoints_2d", "hand_left_keypoints_2d", "hand_right_keypoints_2d")
_SHOULDERS = (5, 2)
Person = dict[str, np.ndarray]  # each part's (points, 3): x, y and confidence
Frame = tuple[str, list[Person]]  # its name in messages, and who is in it


@register_source("openpose")
class OpenPose(PoseSource):
    endings = (".json",)
    frame_endings = (".json",)
    only_when_named = True

    def poses(self) -> Poses:
        frames = self._from_folder() if self.path.is_dir() else self._from_file()
        fps = self.options.folder_fps()
        counts = _point_counts(frames)
        shape = (max(frames) + 1, sum(counts.values()), 2)
        if 8 * np.prod(shape, dtype=float) > MAX_BYTES:
            raise InputError(f"the frames are numbered up to {max(frames):,}, which is too many.")
        points = np.empty(shape)
        people = _stacked(frames, counts)
        self.notices.update(follow_points(people, points, _SHOULDERS, self.options.person))
        return poses_of(points, fps, counts, _SHOULDERS)

    def _from_folder(self) -> dict[int, Frame]:
        frames = {}
        for number, file in numbered_frames(self).items():
            text = read_text(file)
            try:
                content = json.loads(text)
            except (ValueError, RecursionError):
                content = None
            frames[number] = _frame(content, file.name)
        return frames

    def _from_file(self) -> dict[int, Frame]:
        require_small_enough(self.path)
        text = read_text(self.path)
        try:
            content = json.loads(text)
            cameras = content if isinstance(content, list) else [content]
            views = {}
            for place, camera in enumerate(cameras, 1):
                name = str(camera.get("camera", f"camera {place}"))
                name = f"{name} ({place})" if name in views else name
                views[name] = {int(number): frame for number, frame in camera["frames"].items()}
            if not views or min(min(frames) for frames in views.values()) < 0:
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(
                "this JSON is not a list of cameras with numbered OpenPose frames. "
                "For OpenPose's own output, a file a frame, give the folder."
            ) from None
        chosen = views[choose_view(views, self.options.view)]
        return {number: _frame(frame, f"frame {number}") for number, frame in chosen.items()}


def _frame(content: Any, name: str) -> Frame:
    try:
        return name, [_person(person) for person in content["people"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{name} is not a whole OpenPose frame.") from None


def _person(content: dict[str, Any]) -> Person:
    parts = [part for part in _PARTS if content.get(part)]
    return {part: np.array(content[part], np.float32).reshape(-1, 3) for part in parts}


def _point_counts(frames: dict[int, Frame]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for name, people in frames.values():
        for person in people:
            for part, values in person.items():
                if counts.setdefault(part, len(values)) != len(values):
                    raise InputError(
                        f"{name} has {len(values)} {part}, but other frames have {counts[part]}."
                    )
    if counts.get(_BODY, 0) <= max(_SHOULDERS):
        raise InputError("no frame has a person's body points.")
    return {part: counts[part] for part in _PARTS if part in counts}


def _stacked(
    frames: dict[int, Frame], counts: dict[str, int]
) -> Iterator[tuple[np.ndarray, list[float]]]:
    """Each frame's (people, points, 2) and their confidences. Nobody is in a missing frame."""
    absent = {part: np.zeros((count, 3), np.float32) for part, count in counts.items()}
    for number in range(max(frames) + 1):
        _, people = frames.get(number, ("", []))
        values = np.empty((len(people), sum(counts.values()), 3), np.float32)
        for row, person in zip(values, people):
            row[:] = np.concatenate([person.get(part, absent[part]) for part in counts])
        points = np.where(values[..., 2:] > 0, values[..., :2], np.nan)
        yield points, values[..., 2].sum(axis=1).tolist()
