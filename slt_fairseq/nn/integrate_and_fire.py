"""Continuous integrate-and-fire (SimulSLT, section 3.3), without a loop over frames.

Weights are (batch, frames), and zero on padding. They are summed in float64, since in float32 a
batch and a stream fire on different frames.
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
        logits = (hidden * self.weight.weight).sum(-1) + self.weight.bias
        return logits.sigmoid()


def segment_ids(weights: Tensor) -> Tensor:
    """Number each frame by its segment, from 0. A frame that fires is the last of its segment."""
    totals = weights.detach().double().cumsum(1)
    totals_before = F.pad(totals[:, :-1], (1, 0))
    return totals_before.floor().long()


def gloss_embeddings(states: Tensor, weights: Tensor, counts: Tensor, most: int) -> Tensor:
    """Scale each clip's weights to sum to its count of glosses, and integrate one vector a gloss.

    states: (batch, frames, width). counts: (batch, 1).
    Returns (batch, most, width), zero past each count.
    """
    totals = weights.double().cumsum(1)
    scaled_totals = totals / totals[:, -1:].clamp_min(1e-30) * counts
    edges = F.pad(scaled_totals, (1, 0))[:, None]
    glosses = torch.arange(most, device=states.device)[:, None]
    shares = (edges - glosses).clamp(0, 1).diff(dim=-1)  # of each frame in each gloss
    return shares.to(states.dtype) @ states
