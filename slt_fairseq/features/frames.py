"""What a frame is, and the rules that every clip's features must meet."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.features.missing_points import holds_scores, without_scores, zeros_as_missing
from slt_fairseq.text.symbols import SPECIALS

MAX_FRAMES = 100_000
MAX_WIDTH = 65_536
MAX_FRAME_MS = 10_000
MAX_MAGNITUDE = 1e15  # squares of larger values overflow float32


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a recording, in seconds."""

    start: float
    end: float | None  # None: to the end

    def __post_init__(self) -> None:
        if self.start < 0 or (self.end is not None and self.end <= self.start):
            raise InputError(f"the span {self} must start at 0 or later, and end after it starts.")

    def __str__(self) -> str:
        if self.end is None:
            return f"from {self.start:g} s"
        return f"from {self.start:g} s to {self.end:g} s"

    def frames(self, frame_ms: float, lag_ms: float) -> tuple[int, int | None]:
        """The number of the span's first frame, and how many it has. None is all the rest."""
        first = round(self.start * 1000 / frame_ms)
        if self.end is None:
            return first, None
        stop = round((self.end * 1000 - lag_ms) / frame_ms)
        return first, max(1, stop - first)

    def overlaps(self, other: "Span") -> bool:
        return self.start < (other.end or math.inf) and other.start < (self.end or math.inf)


@dataclass(frozen=True)
class FeatureSpec:
    """What a frame is. Prepared folders and checkpoints both carry it."""

    width: int
    frame_ms: float
    lag_ms: float = 0.0  # a windowed feature exists only this long after its frame
    extractor: dict[str, Any] | None = None  # how frames are made; None if they came ready-made
    points: PointLayout | None = None  # for frames of raw key points
    glosses: tuple[str, ...] | None = None  # for a gloss source, whose frames number these

    def __post_init__(self) -> None:
        _check_possible(self.frame_ms, self.lag_ms)

    def time_ms(self, frames: int) -> float:
        """How much of the recording has passed once this many frames exist."""
        return frames * self.frame_ms + self.lag_ms

    def checked(self, values: Any, name: str, chunk: bool = False) -> np.ndarray:
        """Return `values` as float32 (frames, width) of this kind, or say what is wrong."""
        frames = checked_frames(values, name, self.width, chunk=chunk, points=self.points)
        if self.glosses is not None:
            is_known = (frames >= 0) & (frames < len(SPECIALS) + len(self.glosses))
            if not (is_known & (frames % 1 == 0)).all():
                raise InputError(
                    f"{name} holds a value that is no gloss's number. "
                    "This model translates glosses, so give them as a string."
                )
        return frames

    def to_plain(self) -> dict[str, Any]:
        plain: dict[str, Any] = {
            "width": self.width,
            "frame_ms": self.frame_ms,
            "lag_ms": self.lag_ms,
            "extractor": self.extractor,
        }
        if self.points is not None:
            plain["points"] = self.points.to_plain()
        if self.glosses is not None:
            plain["glosses"] = list(self.glosses)
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FeatureSpec":
        points = PointLayout.from_plain(plain["points"]) if plain.get("points") else None
        glosses = tuple(plain["glosses"]) if "glosses" in plain else None
        return cls(**{**plain, "points": points, "glosses": glosses})


def check_timing(frame_ms: float, lag_ms: float) -> None:
    """Refuse a user's figures that are impossible, or in another unit."""
    _check_possible(frame_ms, lag_ms)
    for flag, value in (("--frame-ms", frame_ms), ("--lag-ms", lag_ms)):
        if 0 < value < 1:
            raise InputError(
                f"{flag} is in milliseconds, and {value:g} looks like seconds. "
                f"Did you mean {1000 * value:g}?"
            )
    if frame_ms > MAX_FRAME_MS:
        raise InputError(
            f"--frame-ms is in milliseconds, such as 40 for 25 fps, and {frame_ms:g} would be "
            f"{frame_ms / 1000:g} seconds a frame."
        )


def _check_possible(frame_ms: float, lag_ms: float) -> None:
    if not 0 < frame_ms < math.inf:
        raise InputError(f"--frame-ms must be above 0, not {frame_ms:g}.")
    if not 0 <= lag_ms < math.inf:
        raise InputError(f"--lag-ms must be 0 or more, not {lag_ms:g}.")


def holds_points(array: np.ndarray) -> bool:
    """Whether the shape is (frames, points, 2 or 3)."""
    return array.ndim == 3 and array.shape[2] in (2, 3)


def checked_frames(
    values: Any,
    name: str,
    width: int | None = None,
    expected_by: str = "the model takes",
    chunk: bool = False,
    first: int = 0,
    points: PointLayout | None = None,
) -> np.ndarray:
    """Return `values` as float32 (frames, width), or say what is wrong.

    A stream's `chunk` may be empty, or one frame. With `points`, a frame may also have the shape
    (points, dims), and NaN marks a missing point. `first` is the first frame's number, for errors.
    """
    frames = as_array(values, name)
    if points is not None:
        frames = _flattened(frames, name, points, expected_by, chunk)
    if chunk and frames.shape in ((0,), (0, width)):
        return np.empty((0, width or 0), np.float32)
    if chunk and frames.ndim == 1:
        frames = frames[None]
    _check_shape(frames, name, width, expected_by)
    with np.errstate(over="ignore"):
        frames = np.ascontiguousarray(frames, dtype=np.float32)
    _check_values(frames, name, first, may_be_missing=points is not None)
    return frames if points is None else zeros_as_missing(frames, points)


def _flattened(
    frames: np.ndarray, name: str, points: PointLayout, expected_by: str, chunk: bool
) -> np.ndarray:
    frame_shape = (points.points, points.dims)
    if points.dims == 2:
        is_one_frame = chunk and frames.shape in ((points.points, 3), (points.points * 3,))
        scored = frames[None] if is_one_frame else frames
        if holds_scores(scored, points):
            frames = without_scores(scored, points)
    if chunk and frames.shape == frame_shape:
        return frames.reshape(1, points.width)
    if not holds_points(frames):
        return frames
    if frames.shape[1:] != frame_shape:
        raise InputError(
            f"{name} has {frames.shape[1]} key points of {frames.shape[2]} coordinates, "
            f"but {expected_by} {points}."
        )
    return frames.reshape(len(frames), points.width)


def _check_shape(frames: np.ndarray, name: str, width: int | None, expected_by: str) -> None:
    if frames.size == 0:
        raise InputError(f"{name} has no frames: its features are empty.")
    if holds_points(frames) and width is not None:
        raise InputError(
            f"{name} has shape {frames.shape}, which is key points, "
            f"but {expected_by} other features, as (frames, {width})."
        )
    if frames.ndim != 2:
        raise InputError(
            f"{name} has shape {frames.shape}, but features must be (frames, width), "
            "and key points (frames, points, 2 or 3)."
        )
    count, found = frames.shape
    if width is not None and found != width:
        hint = " It looks transposed: frames come first." if count == width else ""
        raise InputError(f"{name} has {found} values a frame, but {expected_by} {width}.{hint}")
    if count > MAX_FRAMES or found > MAX_WIDTH:
        raise InputError(
            f"{name} has {count:,} frames of {found:,} values; "
            f"the limits are {MAX_FRAMES:,} and {MAX_WIDTH:,}."
        )


def _check_values(frames: np.ndarray, name: str, first: int, may_be_missing: bool) -> None:
    if frames.min() > -MAX_MAGNITUDE and frames.max() < MAX_MAGNITUDE:
        return
    sound = np.abs(frames) < MAX_MAGNITUDE
    if may_be_missing:
        sound |= np.isnan(frames)
    if sound.all():
        return
    frame, column = np.argwhere(~sound)[0]
    value = frames[frame, column]
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    raise InputError(
        f"{name} has {shown} in frame {first + frame}; "
        f"values must be finite and below {MAX_MAGNITUDE:g}."
    )


def as_array(values: Any, name: str) -> np.ndarray:
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu().float().numpy()
        array = np.asarray(values)
    except (ValueError, TypeError):
        raise InputError(f"{name} is not a rectangular array of numbers.") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {array.dtype.name} values, not real numbers.")
    return array
