"""Operations along time on packed rows. None looks at a later frame, or across two clips."""

import numpy as np
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.embedding import Projection
from slt_fairseq.nn.layout import Layout, on_device


def pool(frames: Tensor, layout: Layout, size: int) -> tuple[Tensor, Layout]:
    """Average runs of `size` frames into steps. A clip's last run may be shorter."""
    if size == 1:
        return frames, layout
    steps = Layout((layout.lengths + size - 1) // size, layout.device)
    frames_left = layout.lengths[steps.owners] - size * steps.positions
    owners = steps.starts[layout.owners] + layout.positions // size
    sums = frames.new_zeros(steps.rows, frames.shape[1]).float()
    sums = sums.index_add(0, on_device(owners, frames.device), frames.float())
    counts = on_device(np.minimum(size, frames_left), frames.device)
    return (sums / counts[:, None]).to(frames.dtype), steps


def earlier(x: Tensor, layout: Layout) -> Tensor:
    """For each row, the row before it. A clip's first row stands in for what came before it."""
    rows = np.arange(layout.rows) - (layout.positions > 0)
    return x.index_select(0, on_device(rows, x.device))


class TemporalConvolution(nn.Module):
    """Adds to each step a projection of itself and the steps just before it."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.size = config.conv_steps
        self.rate = config.embed_dropout
        self.projection = Projection(self.size * config.embed_dim, config)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        """x: (steps, width). A clip's first step stands in for what came before it."""
        lags = np.minimum(np.arange(self.size), layout.positions[:, None])
        rows = np.arange(layout.rows)[:, None] - lags
        dropped = dropout(x, self.rate, self.training)
        windows = dropped.index_select(0, on_device(rows.ravel(), x.device))
        return x + self.projection(windows.view(layout.rows, -1))
