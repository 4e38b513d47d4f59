"""A small network that tells, from the last seconds, where sentences end and who is signing."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.sentences.measuring import measures_for

_STEP_MS = 100
_LOOKAHEAD_MS = 500
_DILATIONS = (1, 2, 4, 8)
_DISTANCES = 4  # a step is compared with this many before it
_WIDTH = 64
_DROPOUT = 0.1
_LIMIT = 5.0  # in deviations; a tracker's glitch can lie at hundreds
WINDOW = 1 + _DISTANCES + 2 * sum(_DILATIONS)  # steps that one judgement reads


class Judgement(NamedTuple):
    """Logits about the newest steps, by their age: 0 is the newest, `lookahead` the oldest."""

    signing: Tensor  # (…, lookahead + 1): the step belongs to a sentence
    ends: Tensor  # (…, lookahead + 2): a sentence ended just before the step; last, before none


class SentenceFinder(nn.Module):
    """Causal dilated convolutions on what the frames show, and on how that changes.

    It reads a fixed window, so it costs the same in the tenth hour as in the first minute.
    Each step is judged when it arrives, and again as each of the next `lookahead` steps does.
    """

    version: Tensor  # tells its weights from those of format version 1
    shortest: Tensor  # a sentence has at least this many steps
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        self.frames_per_step = max(1, round(_STEP_MS / sizes.frame_ms))
        step_ms = self.frames_per_step * sizes.frame_ms
        self.lookahead = max(1, round(_LOOKAHEAD_MS / step_ms))
        self.measures = measures_for(config, sizes)
        width = self.measures.width
        self.register_buffer("version", torch.tensor(2))
        self.register_buffer("shortest", torch.tensor(1))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.posture = nn.Linear(width, _WIDTH)
        self.motion = nn.Linear(_DISTANCES, _WIDTH)
        self.convolutions = nn.ModuleList(_Convolution(dilation) for dilation in _DILATIONS)
        self.norm = nn.LayerNorm(_WIDTH)
        self.output = nn.Linear(_WIDTH, 2 * self.lookahead + 3)

    def as_steps(self, values: Tensor) -> Tensor:
        """(frames, width) measures → (steps, width), standardised. The steps must be whole."""
        steps = values.unflatten(0, (-1, self.frames_per_step)).mean(1)
        return steps.sub_(self.mean).div_(self.deviation).clamp_(-_LIMIT, _LIMIT)

    def forward(self, steps: Tensor) -> Judgement:
        """Judge each run of `WINDOW` steps. steps: (steps, width), from `as_steps`."""
        newest = steps[_DISTANCES:]
        gaps = range(1, _DISTANCES + 1)
        changes = [(newest - steps[_DISTANCES - gap : -gap]).square_().mean(1) for gap in gaps]
        motion = (torch.stack(changes, 1) + 1e-3).log()
        states = self.posture(dropout(newest, _DROPOUT, self.training)) + self.motion(motion)
        for convolution in self.convolutions:
            states = convolution(states)
        logits = self.output(self.norm(states))
        return Judgement(*logits.split([self.lookahead + 1, self.lookahead + 2], 1))


class _Convolution(nn.Module):
    """A residual block over three steps. On a short window, this is faster than `nn.Conv1d`."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(_WIDTH)
        self.linear = nn.Linear(3 * _WIDTH, _WIDTH)

    def forward(self, states: Tensor) -> Tensor:
        """(steps, width) → (steps - 2 · dilation, width)."""
        gap = self.dilation
        normed = self.norm(states)
        taps = torch.cat([normed[: -2 * gap], normed[gap:-gap], normed[2 * gap :]], 1)
        hidden = dropout(self.linear(taps).relu(), _DROPOUT, self.training)
        return states[2 * gap :] + hidden
