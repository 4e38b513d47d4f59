"""Cutting an endless stream of frames into sentences."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor

from slt_fairseq.sentences.events import Event, Frame
from slt_fairseq.sentences.finder import SentenceFinder
from slt_fairseq.sentences.judging import Chances, Judge

_SUSPECTED = 0.1  # a step waits while an end before it is this likely
_LIKELY = 0.5  # an end this likely is taken once it can wait no longer
_SURE = 0.9  # and one this likely at once
_POSSIBLE = 0.05  # as is one this likely, if the model has finished its sentence
_SIGNING = 0.98  # a sentence opens once the newest steps are this likely to be signing,
_PATIENCE = 4  # or have been likelier than not for this many look-aheads
_SURE_REST = 0.02  # with a lead-in, only a step less likely than this is dropped at once
_RESTING = 0.2  # a step less likely than this to be signing ends a sentence


class SentenceCutter:
    """Passes on the frames of sentences, and drops those between them. It keeps only a window.

    Inside a sentence, frames go through at once. They wait only where a sentence may have ended,
    for the finder's look-ahead at most, and where one may have begun.
    A doubtful end is put to the model, which knows whether it has read a whole sentence.
    No sentence outlasts `longest` frames.
    """

    def __init__(self, finder: SentenceFinder, longest: int, lead_in: bool) -> None:
        """With `lead_in`, a sentence also gets the doubtful steps just before it.

        A small or slow first sign can look like rest. But wait-k would count real rest as signs.
        """
        self._rest_below = _SURE_REST if lead_in else _LIKELY
        self._judge = Judge(finder)
        self._frames_per_step = finder.frames_per_step
        self._lookahead = finder.lookahead
        self._longest = max(1, longest // finder.frames_per_step)
        self._shortest = int(finder.shortest)
        self._count = 0  # frames read
        self._frames: list[Frame] = []  # of a step that is not whole yet
        self._waiting: deque[list[Frame]] = deque()  # whole steps, oldest first
        self._signing = np.zeros(0)  # the last judgement's probabilities, by age
        self._signed = 0  # waiting steps in a row that were likelier signing than not
        self._length = 0  # steps passed on of the sentence under way; 0 between sentences

    def push(self, frames: Tensor, is_complete: Callable[[], bool]) -> Iterator[list[Event]]:
        judgements = iter(self._judge.read(frames))
        for frame in frames:
            self._frames.append((self._count, frame))
            self._count += 1
            is_step = len(self._frames) == self._frames_per_step
            yield self._take_step(next(judgements), is_complete) if is_step else []

    def finish(self) -> list[Event]:
        if not self._length:
            self._keep_sure_signing()
            if len(self._waiting) < self._shortest:
                return []
        return [*self._pass_on(len(self._waiting)), *self._frames, None]

    def _keep_sure_signing(self) -> None:
        """No later frame will settle the waiting steps, so the last judgement has to."""
        newest = self._signing[: len(self._waiting)]
        resting = np.flatnonzero(newest < _LIKELY)
        if len(resting):
            self._drop(len(self._waiting) - resting[0])
            newest = newest[: resting[0]]
        if newest.sum() < _SIGNING * len(newest):
            self._waiting.clear()

    def _take_step(self, chances: Chances, is_complete: Callable[[], bool]) -> list[Event]:
        self._waiting.append(self._frames)
        self._frames = []
        self._signing = chances.signing
        events = self._continue(chances.ends, is_complete) if self._length else []
        if not self._length:
            events += self._begin()
        return events

    def _begin(self) -> list[Event]:
        """Between sentences: drop rest, and hold what may be signing until that is sure."""
        judged = len(self._waiting) - self._lookahead  # steps whose judgement is final
        if judged <= 0:
            return []
        oldest = self._signing[-1]
        self._signed = self._signed + 1 if oldest > _LIKELY else 0
        # One step is not enough: a change of posture begins as a sign does.
        is_sure = self._signed > 1 and self._signing.mean() > _SIGNING
        patience = _PATIENCE * self._lookahead
        if is_sure or self._signed >= patience:
            self._signed = 0
            return self._pass_on(len(self._waiting))
        self._drop(judged if oldest < self._rest_below else judged - patience)
        return []

    def _continue(self, ends: np.ndarray, is_complete: Callable[[], bool]) -> list[Event]:
        """Inside a sentence: end it, or pass on the steps that surely belong to it."""
        lookahead = self._lookahead
        steps = self._length + len(self._waiting)
        lengths = steps - 1 - np.arange(lookahead + 1)  # of the sentence, if it ended at each age
        ends = ends * (lengths >= self._shortest)
        age = int(ends.argmax())
        due = age >= lookahead - 1 and ends.sum() > _LIKELY
        if due or ends.sum() > _SURE:
            return self._end(age)
        if ends.sum() > _POSSIBLE and is_complete():
            return self._end(age)
        if self._signing[-1] < _RESTING and lengths[-1] > 0:
            return self._end(lookahead)
        if steps > self._longest:
            return self._end(0)
        ended = ends[::-1].cumsum()[::-1]  # before the step of each age, or earlier
        suspected = min(int((ended > _SUSPECTED).sum()), lookahead)
        return self._pass_on(len(self._waiting) - suspected)

    def _end(self, age: int) -> list[Event]:
        """End the sentence before the step of this age, or as near it as is still possible."""
        events = self._pass_on(len(self._waiting) - 1 - age)
        self._length = 0
        return [*events, None]

    def _pass_on(self, steps: int) -> list[Event]:
        events: list[Event] = []
        for _ in range(steps):
            events += self._waiting.popleft()
            self._length += 1
        return events

    def _drop(self, steps: int) -> None:
        for _ in range(steps):
            self._waiting.popleft()
