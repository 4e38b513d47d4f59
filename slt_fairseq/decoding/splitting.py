"""Cutting an endless stream of frames into sentences."""

from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor

from slt_fairseq.nn.sentence_finder import LOOKAHEAD, REST, START, WINDOW, SentenceFinder

Event = tuple[int, Tensor] | None  # a sentence's next frame, with its number in the recording; or the sentence's end
_SHORTEST = 4  # steps. Anything shorter is a twitch, not a sentence.


class Splitter:
    """Passes on the frames of sentences, a little late, and drops those between them. It keeps only a window."""

    def __init__(self, finder: SentenceFinder, longest: int) -> None:
        """A sentence is ended after `longest` frames, whatever the finder says."""
        self._finder, self._longest = finder, longest
        self._count = 0
        self._step: list[Event] = []  # the frames of a step that is not whole yet
        self._unjudged: deque[list[Event]] = deque()
        self._window: deque[Tensor] = deque(maxlen=WINDOW + 1)
        self._frames: list[Tensor] = []
        self._held: list[Event] = []  # the start of what may become a sentence
        self._length = 0  # of the sentence under way, in frames

    def push(self, frame: Tensor) -> list[Event]:
        self._step.append((self._count, frame))
        self._frames.append(frame)
        self._count += 1
        if len(self._step) < self._finder.frames_per_step:
            return []
        step = torch.stack(self._frames).mean(0)
        self._window.extend([step] * (1 if self._window else WINDOW + 1))  # as if at rest before the recording
        self._unjudged.append(self._step)
        self._step, self._frames = [], []
        if len(self._unjudged) <= LOOKAHEAD:
            return []
        with torch.inference_mode():
            label = int(self._finder(torch.stack(list(self._window))).argmax())
        return list(self._take(self._unjudged.popleft(), label))

    def finish(self) -> list[Event]:
        rest = [event for step in (*self._unjudged, self._step) for event in step]
        return [*(self._take(rest, None) if self._length else ()), *self._end()]

    def _take(self, frames: list[Event], label: int | None) -> Iterator[Event]:
        if label in (START, REST) or (label is not None and self._length >= self._longest):
            yield from self._end()
        if label != REST:
            self._held += frames
            self._length += len(frames)
        if self._length >= _SHORTEST * self._finder.frames_per_step:
            yield from self._held
            self._held = []

    def _end(self) -> Iterator[Event]:
        if self._length > len(self._held):
            yield None
        self._held, self._length = [], 0
