"""The sentence finder that checkpoints of format version 1 hold. It is read, never trained."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from slt_fairseq.sentences.events import Event, Frame

_INSIDE = 0
_REST = 2  # class 1 is a sentence's first step
_STEP_MS = 160
_WINDOW = 12  # steps before the newest
_SHORTEST = 3  # steps. Anything shorter is a twitch, not a sentence.
_WIDTH = 128
_POSTURE_WIDTH = 64


class DistanceFinder(nn.Module):
    """Judges the last step but one, by how far the window's steps lie from each other."""

    knows_rest: Tensor  # 1 if it was trained on real rests; only then does the posture count
    least_movement: Tensor  # that counts as signing

    def __init__(self, feature_width: int, frame_ms: float) -> None:
        super().__init__()
        self.frames_per_step = max(1, round(_STEP_MS / frame_ms))
        self.register_buffer("knows_rest", torch.tensor(0.0))
        self.register_buffer("least_movement", torch.tensor(0.0))
        self.scale = nn.BatchNorm1d(feature_width, affine=False, eps=1e-10)
        self.motion = nn.Linear(_WINDOW * (_WINDOW + 1) // 2, _WIDTH)
        self.posture = nn.Sequential(
            nn.Linear(feature_width, _POSTURE_WIDTH),
            nn.ReLU(),
            nn.Linear(_POSTURE_WIDTH, _WIDTH, bias=False),
        )
        self.judge = nn.Sequential(
            nn.ReLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, 3),
        )

    def moves(self, steps: Tensor) -> bool:
        """Whether these (steps, feature width) lie far enough apart to be signing."""
        return bool(torch.pdist(self.scale(steps)).max() > self.least_movement)

    def forward(self, window: Tensor) -> Tensor:
        """(13 steps, feature width) → (3,) logits."""
        steps = self.scale(window)
        products = steps @ steps.T / steps.shape[1]
        squares = products.diagonal()
        first, second = torch.triu_indices(len(steps), len(steps), 1, device=steps.device)
        distances = squares[first] + squares[second] - 2 * products[first, second]
        motion = self.motion((distances.clamp_min(0) + 1e-3).log())
        return self.judge(motion + self.knows_rest * self.posture(steps[-2]))


class _Step(NamedTuple):
    frames: list[Frame]
    mean: Tensor


class DistanceCutter:
    """Passes every frame on one step late. No sentence outlasts `longest` frames."""

    def __init__(self, finder: DistanceFinder, longest: int) -> None:
        self._finder = finder
        self._longest = longest
        self._count = 0
        self._frames: list[Frame] = []  # of a step that is not whole yet
        self._window: deque[_Step] = deque(maxlen=_WINDOW + 1)
        self._opening: deque[_Step] = deque(maxlen=_WINDOW)  # a sentence, once the signer moves
        self._length = 0  # of the sentence under way, in frames

    def push(self, frames: Tensor, is_complete: Callable[[], bool]) -> Iterator[list[Event]]:
        return map(self._read, frames)

    def finish(self) -> list[Event]:
        if not self._window:
            return []
        events = self._take(self._window[-1], _INSIDE)
        if self._length:
            events += [*self._frames, None]
        return events

    @torch.inference_mode()
    def _read(self, frame: Tensor) -> list[Event]:
        self._frames.append((self._count, frame))
        self._count += 1
        if len(self._frames) < self._finder.frames_per_step:
            return []
        mean = torch.stack([values for _, values in self._frames]).mean(0)
        if not self._window:  # as if the first step had been held before the recording
            self._window.extend([_Step([], mean)] * _WINDOW)
        self._window.append(_Step(self._frames, mean))
        self._frames = []
        logits = self._finder(torch.stack([step.mean for step in self._window]))
        return self._take(self._window[-2], int(logits.argmax()))

    def _take(self, step: _Step, label: int) -> list[Event]:
        events: list[Event] = []
        if label != _INSIDE or self._length >= self._longest:
            if self._length:
                events.append(None)
            self._length = 0
            self._opening.clear()
        if label == _REST or not step.frames:
            return events
        self._opening.append(step)
        if self._length or self._has_begun():
            for held in self._opening:
                events += held.frames
                self._length += len(held.frames)
            self._opening.clear()
        return events

    def _has_begun(self) -> bool:
        if len(self._opening) < _SHORTEST:
            return False
        return self._finder.moves(torch.stack([step.mean for step in self._opening]))
