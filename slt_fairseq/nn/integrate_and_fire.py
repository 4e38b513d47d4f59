"""Continuous integrate-and-fire, without a loop over frames.

Weights are (batch, frames), zero on padding. Sums are float64: in float32 a batch and a stream fire apart.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.nn.linear import xavier_linear


class BoundaryPredictor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = xavier_linear(width, width)
        self.weight = xavier_linear(width, 1)
        nn.init.zeros_(self.weight.weight)
        nn.init.constant_(self.weight.bias, -1.0)

    def forward(self, states: Tensor) -> Tensor:
        """(frames, width) → (frames,) weights, in float32."""
        hidden = (self.hidden(states).relu() + states).float()
        return ((hidden * self.weight.weight).sum(-1) + self.weight.bias).sigmoid()


def segment_ids(weights: Tensor) -> Tensor:
    """Number each frame by the segment it falls in, from 0. A frame that fires is the last of its segment."""
    return F.pad(weights.detach().double().cumsum(1)[:, :-1], (1, 0)).floor().long()


def gloss_embeddings(states: Tensor, weights: Tensor, counts: Tensor, most: int) -> Tensor:
    """Scale each clip's weights to sum to its count of glosses, and integrate one embedding a gloss.

    states: (batch, frames, width). counts: (batch, 1). Returns (batch, most, width), zero past each count.
    """
    total = weights.double().cumsum(1)
    edges = F.pad(total / total[:, -1:].clamp_min(1e-30) * counts, (1, 0))[:, None]
    glosses = torch.arange(most, device=states.device)[:, None]
    return (edges - glosses).clamp(0, 1).diff(dim=-1).to(states.dtype) @ states
