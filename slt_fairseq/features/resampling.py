"""Resampling by timestamps, so that recordings of any frame rate agree."""

import math
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from slt_fairseq.common.errors import InputError

Frame = TypeVar("Frame")
ROUNDING = 0.0011  # seconds; containers round timestamps to the millisecond
MAX_GAP = 60.0  # seconds between two frames


class Resampler(Generic[Frame]):
    """Gives the frame on show at each tick of a steady clock. It never waits for a later one."""

    def __init__(self, fps: float, first_tick: int = 0) -> None:
        self._fps = fps
        self._tick = first_tick
        self._shown: Frame | None = None
        self._shown_at: float | None = None
        self._lasts = 0.0

    def push(self, frame: Frame, time: float) -> Iterator[Frame]:
        """Take the frame that appears `time` seconds into the recording."""
        before = self._tick / self._fps if self._shown_at is None else self._shown_at
        if not math.isfinite(time) or time - before > MAX_GAP:
            raise InputError(
                f"a frame at {time:g} s comes more than {MAX_GAP:g} s after the one before."
            )
        if self._shown_at is not None:
            if time <= self._shown_at:
                return
            self._lasts = time - self._shown_at
        earlier = frame if self._shown is None else self._shown
        yield from self._until(time - ROUNDING, earlier)
        self._shown = frame
        self._shown_at = time
        yield from self._until(time + ROUNDING, frame)

    def finish(self) -> Iterator[Frame]:
        """The last frame stays as long as the one before it."""
        if self._shown is not None and self._shown_at is not None:
            yield from self._until(self._shown_at + self._lasts - 2 * ROUNDING, self._shown)

    def _until(self, time: float, frame: Frame) -> Iterator[Frame]:
        while self._tick / self._fps < time:
            self._tick += 1
            yield frame


def resampled(
    timed: Iterable[tuple[Frame, float]], fps: float, first_tick: int = 0
) -> Iterator[Frame]:
    """The frame on show at each tick, from frames with their times in seconds."""
    resampler: Resampler[Frame] = Resampler(fps, first_tick)
    for frame, time in timed:
        yield from resampler.push(frame, time)
    yield from resampler.finish()
