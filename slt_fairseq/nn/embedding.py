"""From frames and tokens to the networks' width."""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.precomputing import Precomputing
from slt_fairseq.text.symbols import UNK


@lru_cache(maxsize=8)
def _sinusoids(count: int, width: int, device: torch.device) -> Tensor:
    angles = np.arange(count)[:, None] * np.exp(-math.log(10_000) * np.arange(0, width, 2) / width)
    with torch.inference_mode(False):
        return on_device(
            np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, width).astype("f4"),
            device,
        )


def add_positions(x: Tensor, positions: np.ndarray | int) -> Tensor:
    """x: (rows, width). positions: one a row, or one for all."""
    last = positions if isinstance(positions, int) else int(positions.max())
    table = _sinusoids(1 << max(last.bit_length(), 8), x.shape[1], x.device)
    chosen = (
        table[positions]
        if isinstance(positions, int)
        else table.index_select(0, on_device(positions, x.device))
    )
    return (
        x + chosen
        if torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu")
        else x + chosen.to(x.dtype)
    )


class BatchNorm(nn.BatchNorm1d):
    """Rows are real positions only. A single row has no variance, so it uses the running statistics."""

    def forward(self, x: Tensor) -> Tensor:
        fresh = self.training and len(x) > 1
        assert self.momentum is not None
        return F.batch_norm(
            x,
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            fresh,
            self.momentum,
            self.eps,
        )


class Projection(nn.Module):
    """act(BN(W x + b))"""

    def __init__(self, width: int, config: NetworkConfig) -> None:
        super().__init__()
        self.linear = xavier_linear(width, config.embed_dim)
        self.norm = BatchNorm(config.embed_dim)
        self.activation = F.relu if config.embed_activation == "relu" else F.softsign

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.linear(x).to(self.norm.weight.dtype)))


class FrameEmbedding(nn.Module):
    """Turns frames into steps. A step depends on its own frames and those of the step before, never on later ones."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config = config
        self.origin = _origin(config.origin_columns, sizes.feature_width)
        width = (sizes.feature_width - len(self.origin)) * (2 if config.velocities else 1)
        self.scale = BatchNorm(width, affine=False, eps=1e-10) if config.standardize else None
        self.projection = Projection(width, config)

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(frames, feature width) → (steps, width), without positions."""
        x, layout = _pool(frames, layout, self.config.pool_frames)
        if self.origin:
            points, place = (
                x.unflatten(1, (-1, len(self.origin))),
                self.origin.start // len(self.origin),
            )
            x = (
                torch.cat([points[:, :place], points[:, place + 1 :]], 1) - points[:, place, None]
            ).flatten(1)
        if self.config.velocities:
            before = np.arange(layout.rows) - (layout.positions > 0)
            x = torch.cat([x, x - x.index_select(0, on_device(before, x.device))], 1)
        x = x.to(self.projection.linear.weight.dtype)
        if self.scale is not None:
            x = self.scale(x)
        if self.training and self.config.feature_noise:
            x = x + self.config.feature_noise * torch.randn_like(x)
        if self.training and self.config.clip_noise:
            offsets = self.config.clip_noise * torch.randn_like(x[: layout.batch])
            x = x + offsets.index_select(0, on_device(layout.owners, x.device))
        return self.projection(x), layout


def _origin(columns: str, width: int) -> range:
    if not columns:
        return range(0)
    size = columns.count(",") + 1
    for start in range(0, width if width % size == 0 and width > size else 0, size):
        if columns.replace(" ", "") == ",".join(map(str, range(start, start + size))):
            return range(start, start + size)
    raise InputError(
        f"--origin-columns {columns} must be the columns of one of several points in {width} values."
    )


def _pool(frames: Tensor, layout: Layout, size: int) -> tuple[Tensor, Layout]:
    """Average runs of `size` frames. A clip's last run may be shorter."""
    if size == 1:
        return frames, layout
    steps = Layout(-(-layout.lengths // size), layout.device)
    runs = Layout(
        np.minimum(size, layout.lengths[steps.owners] - size * steps.positions), layout.device
    )
    return runs.mean(frames).to(frames.dtype), steps


class TokenEmbedding(Precomputing):
    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Embedding(sizes.tokens, sizes.vector_width or config.embed_dim)
        nn.init.xavier_uniform_(self.table.weight)
        self.projection = Projection(self.table.embedding_dim, config)

    def forward(self, tokens: Tensor, positions: np.ndarray | int) -> Tensor:
        if self.inferring:
            table = self.table.weight
            x = F.embedding(tokens, self.precomputed(lambda: self._fold(table), table))
        else:
            if self.training and self.config.token_dropout:
                hidden = torch.rand(tokens.shape, device=tokens.device) < self.config.token_dropout
                tokens = tokens.masked_fill(hidden, UNK)
            x = self.projection(self.table(tokens))
        return dropout(add_positions(x, positions), self.config.embed_dropout, self.training)

    def _fold(self, table: Tensor) -> Tensor:
        """At inference the projection and its batch norm depend on the token alone."""
        with torch.autocast("cuda" if table.is_cuda else "cpu", enabled=False):
            return self.projection(table)

    @torch.no_grad()
    def load_vectors(self, vectors: Tensor) -> None:
        """vectors: (tokens, width), NaN for tokens without one. Those start as noise of the same size."""
        known = vectors[:, 0].isfinite()
        self.table.weight.normal_(std=float(vectors[known].square().mean().sqrt()))
        self.table.weight[known] = vectors[known]
