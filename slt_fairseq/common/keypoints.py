"""Which key points a frame holds. Features, prepared folders and networks all share this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

PARTS = ("body", "face", "left_hand", "right_hand")


@dataclass(frozen=True)
class PointLayout:
    """A frame is a flat row of `points * dims` raw coordinates, with NaN for a missing point.

    Each hand has MediaPipe's 21 points, which OpenPose and COCO share: the wrist, then four points
    a finger, from the thumb on. Left and right are the signer's own.
    """

    name: str  # "holistic", "openpose", "wholebody" or "unknown"
    points: int
    dims: int  # x and y, and perhaps depth
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    shoulders: tuple[int, int] | None = None  # left and right

    @property
    def width(self) -> int:
        return self.points * self.dims

    def __str__(self) -> str:
        kind = "" if self.name == "unknown" else f" ({self.name})"
        return f"{self.points} key points of {self.dims} coordinates{kind}"

    def to_plain(self) -> dict[str, Any]:
        """Only types that JSON and `torch.load(weights_only=True)` both take."""
        return {
            "name": self.name,
            "points": self.points,
            "dims": self.dims,
            "parts": {part: _as_runs(indices) for part, indices in self.parts.items()},
            "shoulders": list(self.shoulders) if self.shoulders else None,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "PointLayout":
        parts = {part: _from_runs(runs) for part, runs in plain["parts"].items()}
        shoulders = tuple(plain["shoulders"]) if plain["shoulders"] else None
        return cls(plain["name"], plain["points"], plain["dims"], parts, shoulders)


def layout_of_parts(
    name: str, counts: Mapping[str, int], dims: int, shoulders: tuple[int, int] | None
) -> PointLayout:
    """Lay the parts of `counts` end to end. Those that `PARTS` lacks are counted, but not named."""
    parts = {}
    start = 0
    for part, count in counts.items():
        if part in PARTS:
            parts[part] = tuple(range(start, start + count))
        start += count
    return PointLayout(name, start, dims, parts, shoulders)


def holistic(dims: int = 3) -> PointLayout:
    """MediaPipe Holistic's 543 points."""
    counts = {"body": 33, "face": 468, "left_hand": 21, "right_hand": 21}
    return layout_of_parts("holistic", counts, dims, shoulders=(11, 12))


def openpose(dims: int = 2) -> PointLayout:
    """OpenPose's BODY_25, face and hands: 137 points."""
    counts = {"body": 25, "face": 70, "left_hand": 21, "right_hand": 21}
    return layout_of_parts("openpose", counts, dims, shoulders=(5, 2))


def wholebody(dims: int = 2) -> PointLayout:
    """COCO-WholeBody's 133 points, which mmpose and Uni-Sign use. The body has the feet."""
    counts = {"body": 23, "face": 68, "left_hand": 21, "right_hand": 21}
    return layout_of_parts("wholebody", counts, dims, shoulders=(5, 6))


def layout_of_shape(points: int, dims: int) -> PointLayout:
    """The layout of a bare array. Only 133 points tell their order; tools disagree on others."""
    if points == wholebody().points:
        return wholebody(dims)
    return PointLayout("unknown", points, dims)


def _as_runs(indices: tuple[int, ...]) -> list[list[int]]:
    """Consecutive indices as [start, stop] pairs, which keeps a config file short."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and runs[-1][1] == index:
            runs[-1][1] += 1
        else:
            runs.append([index, index + 1])
    return runs


def _from_runs(runs: list[list[int]]) -> tuple[int, ...]:
    return tuple(index for start, stop in runs for index in range(start, stop))
