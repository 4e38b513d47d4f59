"""Resampling by timestamps, so that recordings of any frame rate agree."""

import math
from collections.abc import Iterator
from typing import Generic, TypeVar

from slt_fairseq.common.errors import InputError

Frame = TypeVar("Frame")
_ROUNDING = 0.0011  # seconds; containers round timestamps to the millisecond
MAX_GAP = 60.0  # seconds between two frames


class Resampler(Generic[Frame]):
    """Gives, for each tick of a steady clock, the frame on show at that moment. It never waits for a later one."""

    def __init__(self, fps: float, first_tick: int = 0) -> None:
        self._fps, self._tick = fps, first_tick
        self._shown: Frame | None = None
        self._time: float | None = None
        self._lasts = 0.0

    def push(self, frame: Frame, time: float) -> Iterator[Frame]:
        """Take the frame that appears `time` seconds into the recording."""
        if (
            not math.isfinite(time)
            or time - (self._tick / self._fps if self._time is None else self._time) > MAX_GAP
        ):
            raise InputError(
                f"a frame at {time:g} s comes more than {MAX_GAP:g} s after the one before."
            )
        if self._time is not None and time <= self._time:
            return
        yield from self._until(time - _ROUNDING, frame if self._shown is None else self._shown)
        self._lasts = 0.0 if self._time is None else time - self._time
        self._shown, self._time = frame, time
        yield from self._until(time + _ROUNDING, frame)

    def finish(self) -> Iterator[Frame]:
        """The last frame stays as long as the one before it."""
        if self._shown is not None and self._time is not None:
            yield from self._until(self._time + self._lasts - 2 * _ROUNDING, self._shown)

    def _until(self, time: float, frame: Frame) -> Iterator[Frame]:
        while self._tick / self._fps < time:
            self._tick += 1
            yield frame
