"""Operations along time on packed rows. None looks at a later frame, or across two clips."""

import numpy as np
from torch import Tensor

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
