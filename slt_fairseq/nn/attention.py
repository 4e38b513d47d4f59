"""Multi-head attention, the limits on what it sees, and the registry of encoder attentions."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.common.registry import Registry
from slt_fairseq.nn.cache import Cache
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear

# Up to this many keys, training on a CPU is several times faster without the fused kernel.
_EXPLICIT_UP_TO = 512

ATTENTIONS: Registry[type["SelfAttention"]] = Registry("attention")
register_attention = ATTENTIONS.register  # makes a subclass available as `--attention NAME`


class Sight:
    """Which keys each query may see: the first `horizon`, or those marked in `allowed`, or all.

    horizon: (batch or 1, queries or 1), at least 1. allowed: (batch, queries, keys).
    """

    def __init__(self, horizon: Tensor | None = None, allowed: Tensor | None = None) -> None:
        self.horizon = horizon
        self._allowed = allowed
        self._bias: Tensor | None = None

    @classmethod
    def whole(cls, layout: Layout) -> "Sight":
        """Each query sees its whole sequence, and no padding."""
        if layout.is_full:
            return cls()
        return cls(layout.sizes)

    @classmethod
    def causal(cls, layout: Layout) -> "Sight":
        """Each query sees itself and what came before."""
        return cls(torch.arange(1, layout.longest + 1, device=layout.device)[None])

    def reach(self, keys: Tensor) -> Tensor:
        """The horizon as (batch or 1, 1, queries or 1, 1)."""
        if self.horizon is None:
            return torch.full((1, 1, 1, 1), keys.shape[2], device=keys.device)
        return self.horizon[:, None, :, None]

    def bias(self, keys: Tensor) -> Tensor | None:
        """A mask to add to the scores, or None if nothing is hidden. All layers share it."""
        if self._bias is None and (visible := self.visible(keys)) is not None:
            self._bias = torch.where(visible, 0.0, -torch.inf).to(keys.dtype)[:, None]
        return self._bias

    def visible(self, keys: Tensor) -> Tensor | None:
        """(batch or 1, queries or 1, keys), or None if nothing is hidden."""
        if self._allowed is None and self.horizon is not None:
            return torch.arange(keys.shape[2], device=keys.device) < self.horizon[..., None]
        return self._allowed


class Strand(NamedTuple):
    """One stream's part in a step that several share: its rows attend to its own cache alone."""

    rows: int
    cache: Cache
    sight: Sight


def dense_attention(q: Tensor, k: Tensor, v: Tensor, sight: Sight, rate: float = 0.0) -> Tensor:
    """softmax(q kᵀ / √width) v (Vaswani et al., 2017, section 3.2.1), with dropout at `rate`.

    q: (batch, heads, queries, width). k, v: (batch, heads, keys, width).
    """
    bias = sight.bias(k)
    is_slow_fused = q.is_cpu and (q.requires_grad or q.dtype.itemsize == 2)
    if not is_slow_fused or k.shape[2] > _EXPLICIT_UP_TO:
        return F.scaled_dot_product_attention(q, k, v, bias, rate)
    scale = q.shape[-1] ** -0.5
    scores = q @ k.mT
    scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
    return dropout(scores.softmax(-1), rate, True) @ v


def split_heads(packed: Tensor, layout: Layout, parts: int, heads: int) -> Tensor:
    """(rows, parts · width) → (parts, batch, heads, longest, head width)."""
    padded = layout.pad(packed).view(layout.batch, layout.longest, parts, heads, -1)
    return padded.permute(2, 0, 3, 1, 4)


def merge_heads(padded: Tensor, layout: Layout) -> Tensor:
    """(batch, heads, longest, head width) → (rows, width)."""
    return layout.pack(padded.transpose(1, 2).flatten(2))


def _split_streams(packed: Tensor, rows: list[int], parts: int, heads: int) -> tuple[Tensor, ...]:
    """(rows of all streams, parts · width) → for each, (parts, 1, heads, its rows, head width)."""
    by_head = packed.view(1, len(packed), parts, heads, -1).permute(2, 0, 3, 1, 4)
    return by_head.split_with_sizes(rows, 3)


def _merge_streams(outputs: list[Tensor]) -> Tensor:
    """For each stream, (1, heads, its rows, head width) → (rows of all streams, width)."""
    return torch.cat(outputs, 2)[0].transpose(0, 1).flatten(1)


@register_attention("self")
class SelfAttention(nn.Module):
    """Every frame attends to all it may see. Other kinds override `attend`."""

    streams = True  # whether `attend` keeps to a horizon that differs between queries

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__()
        self.heads = config.heads
        self.rate = rate
        self.qkv = xavier_linear(config.embed_dim, 3 * config.embed_dim)
        self.out = xavier_linear(config.embed_dim, config.embed_dim)
        self.maps: list[Tensor] | None = None  # a list collects (batch, heads, queries, keys) maps

    def forward(
        self, x: Tensor, layout: Layout, sight: Sight, cache: Cache | None = None
    ) -> Tensor:
        """(rows, width) → (rows, width)."""
        qkv = split_heads(self.qkv(x), layout, 3, self.heads)
        return self.out(merge_heads(self._look(qkv, sight, cache), layout))

    def extend(self, x: Tensor, strands: Sequence[Strand]) -> Tensor:
        """The same for the new rows of several streams, which share the matrix products."""
        rows = [strand.rows for strand in strands]
        outputs = []
        for qkv, strand in zip(_split_streams(self.qkv(x), rows, 3, self.heads), strands):
            outputs.append(self._look(qkv, strand.sight, strand.cache))
        return self.out(_merge_streams(outputs))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        """All are (batch, heads, frames, head width). In a stream, q holds only the last frames."""
        return dense_attention(q, k, v, sight, self.rate if self.training else 0.0)

    def _look(self, qkv: Tensor, sight: Sight, cache: Cache | None) -> Tensor:
        if cache is None:
            q, k, v = qkv.unbind()
        else:
            q = qkv[0]
            k, v = cache.extend(qkv[1:]).unbind()
        if self.maps is not None:
            # The output is linear in the values, so one-hot values give the map.
            one_hot = torch.eye(k.shape[2], dtype=k.dtype, device=k.device)
            self.maps.append(self.attend(q, k, one_hot.expand(*k.shape[:2], -1, -1), sight))
        return self.attend(q, k, v, sight)


class CrossAttention(nn.Module):
    """The decoder's attention to the encoder's output."""

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__()
        self.heads = config.heads
        self.rate = rate
        self.q = xavier_linear(config.embed_dim, config.embed_dim)
        self.kv = xavier_linear(config.embed_dim, 2 * config.embed_dim)
        self.out = xavier_linear(config.embed_dim, config.embed_dim)

    def project(self, memory: Tensor, layout: Layout) -> Tensor:
        """The keys and values of the encoder's (steps, width) output, in a cache's shape."""
        return split_heads(self.kv(memory), layout, 2, self.heads)

    def project_streams(self, memory: Tensor, rows: list[int]) -> tuple[Tensor, ...]:
        """The same for each of several streams, which have these numbers of rows in `memory`."""
        return _split_streams(self.kv(memory), rows, 2, self.heads)

    def forward(self, x: Tensor, layout: Layout, pairs: Tensor, sight: Sight) -> Tensor:
        """(tokens, width) → (tokens, width). `pairs` come from `project`."""
        q = split_heads(self.q(x), layout, 1, self.heads).squeeze(0)
        k, v = pairs.unbind()
        return self.out(merge_heads(self.attend(q, k, v, sight), layout))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        return dense_attention(q, k, v, sight, self.rate if self.training else 0.0)

    def extend(self, x: Tensor, sources: Sequence[Tensor]) -> Tensor:
        """The same for one token of each stream, which sees all of that stream's pairs."""
        queries = _split_streams(self.q(x), [1] * len(x), 1, self.heads)
        outputs = []
        for q, pairs in zip(queries, sources):
            k, v = pairs.unbind()
            outputs.append(self.attend(q[0], k, v, Sight()))
        return self.out(_merge_streams(outputs))
