"""Cutting an endless stream of frames into sentences."""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor

from slt_fairseq.sentences.finder import INSIDE, LOOKAHEAD, REST, WINDOW, SentenceFinder

Frame = tuple[int, Tensor]  # with its number in the recording
Event = Frame | None  # a sentence's next frame, or its end
_SHORTEST = 3  # steps. Anything shorter is a twitch, not a sentence.


class _Step(NamedTuple):
    frames: list[Frame]
    mean: Tensor


class SentenceCutter:
    """Passes on the frames of sentences, a little late, and drops those between them. It keeps only a window."""

    def __init__(self, finder: SentenceFinder, longest: int) -> None:
        """A sentence is ended after `longest` frames, whatever the finder says."""
        self._finder, self._longest = finder, longest
        self._count = 0
        self._frames: list[Frame] = []  # of a step that is not whole yet
        self._window: deque[_Step] = deque(maxlen=WINDOW + 1)
        self._opening: deque[_Step] = deque(
            maxlen=WINDOW
        )  # becomes a sentence once the signer moves
        self._length = 0  # of the sentence under way, in frames

    @torch.inference_mode()
    def push(self, frame: Tensor) -> list[Event]:
        self._frames.append((self._count, frame))
        self._count += 1
        if len(self._frames) < self._finder.frames_per_step:
            return []
        step, self._frames = (
            _Step(self._frames, torch.stack([values for _, values in self._frames]).mean(0)),
            [],
        )
        if not self._window:  # as if the first step had been held before the recording
            self._window.extend([_Step([], step.mean)] * WINDOW)
        self._window.append(step)
        label = int(self._finder(torch.stack([step.mean for step in self._window])).argmax())
        return self._take(self._window[-1 - LOOKAHEAD], label)

    def finish(self) -> list[Event]:
        unjudged = list(self._window)[len(self._window) - LOOKAHEAD :]
        events = [event for step in unjudged for event in self._take(step, INSIDE)]
        return [*events, *self._frames, None] if self._length else events

    def _take(self, step: _Step, label: int) -> list[Event]:
        events: list[Event] = []
        if label != INSIDE or self._length >= self._longest:
            events += [None] if self._length else []
            self._length = 0
            self._opening.clear()
        if label == REST or not step.frames:
            return events
        self._opening.append(step)
        if self._length or self._has_begun():
            frames = [frame for held in self._opening for frame in held.frames]
            self._length += len(frames)
            self._opening.clear()
            events += frames
        return events

    def _has_begun(self) -> bool:
        steps = torch.stack([step.mean for step in self._opening])
        return len(steps) >= _SHORTEST and self._finder.movement(steps) > float(
            self._finder.least_movement
        )
