"""What a frame is, and the rules that every clip's features must meet."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError

MAX_FRAMES = 100_000
MAX_WIDTH = 65_536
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
        return f"from {self.start:g} s" + ("" if self.end is None else f" to {self.end:g} s")

    def overlaps(self, other: "Span") -> bool:
        return self.start < (other.end or math.inf) and other.start < (self.end or math.inf)


@dataclass(frozen=True)
class FeatureSpec:
    """What a frame is. Prepared folders and checkpoints both carry it."""

    width: int
    frame_ms: float
    lag_ms: float = 0.0  # a windowed feature exists only this long after its frame
    extractor: dict[str, Any] | None = (
        None  # how frames are made from video or poses; None if they came ready-made
    )

    def __post_init__(self) -> None:
        check_timing(self.frame_ms, self.lag_ms)

    def time_ms(self, frames: int) -> float:
        """How much of the recording has passed once this many frames exist."""
        return frames * self.frame_ms + self.lag_ms


def check_timing(frame_ms: float, lag_ms: float) -> None:
    if not 0 < frame_ms < math.inf:
        raise InputError(f"--frame-ms must be above 0, not {frame_ms:g}.")
    if not 0 <= lag_ms < math.inf:
        raise InputError(f"--lag-ms must be 0 or more, not {lag_ms:g}.")


def checked_frames(
    values: Any,
    name: str,
    width: int | None = None,
    expected_by: str = "the model takes",
    chunk: bool = False,
    first: int = 0,
) -> np.ndarray:
    """Return `values` as float32 (frames, width), or say what is wrong. A stream's chunk may be empty, or one frame."""
    frames = _as_array(values, name)
    if chunk and frames.shape in ((0,), (0, width)):
        return np.empty((0, width or 0), np.float32)
    if chunk and frames.ndim == 1:
        frames = frames[None]
    if frames.size == 0:
        raise InputError(f"{name} has no frames: its features are empty.")
    if frames.ndim != 2:
        raise InputError(f"{name} has shape {frames.shape}, but features must be (frames, width).")
    count, found = frames.shape
    if width is not None and found != width:
        hint = " It looks transposed: frames come first." if count == width else ""
        raise InputError(f"{name} has {found} values a frame, but {expected_by} {width}.{hint}")
    if count > MAX_FRAMES or found > MAX_WIDTH:
        raise InputError(
            f"{name} has {count:,} frames of {found:,} values; the limits are {MAX_FRAMES:,} and {MAX_WIDTH:,}."
        )
    with np.errstate(over="ignore"):
        frames = np.ascontiguousarray(frames, dtype=np.float32)
    if not (frames.min() > -MAX_MAGNITUDE and frames.max() < MAX_MAGNITUDE):
        frame, column = np.argwhere(~(np.abs(frames) < MAX_MAGNITUDE))[0]
        value = frames[frame, column]
        shown = "NaN" if np.isnan(value) else f"{value:g}"
        raise InputError(
            f"{name} has {shown} in frame {first + frame}; values must be finite and below {MAX_MAGNITUDE:g}."
        )
    return frames


def _as_array(values: Any, name: str) -> np.ndarray:
    try:
        array = (
            values.detach().cpu().float().numpy()
            if hasattr(values, "detach")
            else np.asarray(values)
        )
    except (ValueError, TypeError):
        raise InputError(f"{name} is not a rectangular array of numbers.") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {array.dtype.name} values, not real numbers.")
    return array
