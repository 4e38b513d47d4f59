"""Positions, the projection to the networks' width, and the embedding of tokens."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import on_device
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.precision import BatchNorm, full_precision, is_autocasting
from slt_fairseq.nn.precomputing import Precomputing
from slt_fairseq.text.symbols import UNK

_FEWEST_POSITIONS = 256


def add_positions(x: Tensor, positions: np.ndarray) -> Tensor:
    """Add sinusoidal positions (GASLT, section 4.1).

    x: (rows, width). positions: (rows,).
    """
    table = _sinusoids_up_to(int(positions.max()), x)
    waves = table.index_select(0, on_device(positions, x.device))
    if is_autocasting(x):
        return x + waves  # so the residual stream is float32
    return x + waves.to(x.dtype)


def _sinusoids_up_to(last: int, x: Tensor) -> Tensor:
    count = max(2 ** last.bit_length(), _FEWEST_POSITIONS)  # few sizes, so that few are cached
    return _sinusoids(count, x.shape[1], x.device)


@lru_cache(maxsize=8)
def _sinusoids(count: int, width: int, device: torch.device) -> Tensor:
    frequencies = np.exp(-math.log(10_000) * np.arange(0, width, 2) / width)
    angles = np.arange(count)[:, None] * frequencies
    table = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, width)
    with torch.inference_mode(False):  # training may use the same table later
        return on_device(table.astype(np.float32), device)


def hide_symbols(symbols: Tensor, share: float) -> Tensor:
    """Replace this share of the numbers, at random, by that of the unknown symbol."""
    if not share:
        return symbols
    hidden = torch.rand(symbols.shape, device=symbols.device) < share
    return symbols.masked_fill(hidden, UNK)


class Projection(nn.Module):
    """act(BN(W x + b)) (GASLT, section 4.1)."""

    def __init__(self, width: int, config: NetworkConfig) -> None:
        super().__init__()
        self.linear = xavier_linear(width, config.embed_dim)
        self.norm = BatchNorm(config.embed_dim)
        self.activation = F.relu if config.embed_activation == "relu" else F.softsign

    def forward(self, x: Tensor) -> Tensor:
        """(rows, any width) → (rows, the network's width)."""
        dtype = self.norm.weight.dtype
        normalised = self.norm(self.linear(x.to(dtype)))
        return self.activation(normalised).to(dtype)


class TokenEmbedding(Precomputing):
    """A table look-up, then the projection, then positions (GASLT, section 4.1)."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Embedding(sizes.tokens, sizes.vector_width or config.embed_dim)
        nn.init.xavier_uniform_(self.table.weight)
        self.projection = Projection(self.table.embedding_dim, config)

    def forward(self, tokens: Tensor, positions: np.ndarray) -> Tensor:
        """(tokens,) → (tokens, width)."""
        if self.inferring:
            x = F.embedding(tokens, self.precomputed(self._fold, *self._folded_from()))
        else:
            if self.training:
                tokens = hide_symbols(tokens, self.config.token_dropout)
            x = self.projection(self.table(tokens))
        return dropout(add_positions(x, positions), self.config.embed_dropout, self.training)

    def _fold(self) -> Tensor:
        """At inference the projection and its batch norm depend on the token alone."""
        with full_precision(self.table.weight):
            return self.projection(self.table.weight)

    def _folded_from(self) -> list[Tensor]:
        """Named one by one, since `parameters()` is too slow for every step of a search."""
        linear = self.projection.linear
        norm: Any = self.projection.norm
        statistics = [norm.running_mean, norm.running_var]
        return [self.table.weight, linear.weight, linear.bias, norm.weight, norm.bias, *statistics]

    @torch.no_grad()
    def load_vectors(self, vectors: Tensor) -> None:
        """vectors: (tokens, width). Rows of NaN start as noise of the others' size."""
        known = vectors[:, 0].isfinite()
        size = vectors[known].square().mean().sqrt()
        self.table.weight.normal_(std=float(size))
        self.table.weight[known] = vectors[known]
