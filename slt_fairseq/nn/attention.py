"""Multi-head attention, its cache, and the registry of encoder attentions."""

from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear

_EXPLICIT_UP_TO = (
    512  # keys. Below it, training on a CPU is up to seven times faster without the fused kernel.
)


class Sight:
    """Which keys each query may see: the first `horizon` of them, or those marked in `allowed`, or all.

    horizon: (batch or 1, queries or 1), at least 1. allowed: (batch, queries, keys).
    """

    def __init__(self, horizon: Tensor | None = None, allowed: Tensor | None = None) -> None:
        self.horizon, self._allowed = horizon, allowed
        self._bias: Tensor | None = None

    @classmethod
    def whole(cls, layout: Layout) -> "Sight":
        return cls(None if layout.is_full else layout.sizes)

    @classmethod
    def causal(cls, layout: Layout) -> "Sight":
        return cls(torch.arange(1, layout.longest + 1, device=layout.device)[None])

    def reach(self, keys: Tensor) -> Tensor:
        """The horizon as (batch or 1, 1, queries or 1, 1)."""
        horizon = (
            self.horizon
            if self.horizon is not None
            else torch.full((1, 1), keys.shape[2], device=keys.device)
        )
        return horizon[:, None, :, None]

    def bias(self, keys: Tensor) -> Tensor | None:
        """An additive mask, built once for all layers."""
        if self._bias is None and (self.horizon is not None or self._allowed is not None):
            if self._allowed is None:
                allowed = torch.arange(keys.shape[2], device=keys.device) < self.reach(keys)
            else:
                allowed = self._allowed[:, None]
            self._bias = torch.where(allowed, 0.0, -torch.inf).to(keys.dtype)
        return self._bias


class Cache:
    """The keys and values that one attention has seen, as (2, batch, heads, length, head width)."""

    def __init__(self) -> None:
        self.length = 0
        self._store: Tensor | None = None

    def extend(self, pairs: Tensor) -> Tensor:
        """Append keys and values, and return all of them."""
        end = self.length + pairs.shape[3]
        if self._store is None:  # a whole clip's source comes at once, and needs no room to grow
            self._store = pairs.contiguous()
        else:
            if end > self._store.shape[3]:
                grown = pairs.new_empty(*pairs.shape[:3], max(2 * end, 96), pairs.shape[4])
                grown[:, :, :, : self.length] = self.pairs
                self._store = grown
            self._store[:, :, :, self.length : end] = pairs
        self.length = end
        return self.pairs

    @property
    def pairs(self) -> Tensor:
        assert self._store is not None
        return self._store[:, :, :, : self.length]

    def keep(self, clips: Tensor) -> None:
        """Drop all but these members of the batch."""
        assert self._store is not None
        self._store = self._store.index_select(1, clips)


def dense_attention(q: Tensor, k: Tensor, v: Tensor, sight: Sight, rate: float = 0.0) -> Tensor:
    """q: (batch, heads, queries, width); k, v: (batch, heads, keys, width). `rate` is dropout on the weights."""
    bias = sight.bias(k)
    explicit = (
        q.is_cpu and (q.requires_grad or q.dtype != torch.float32) and k.shape[2] <= _EXPLICIT_UP_TO
    )
    if not explicit:
        return F.scaled_dot_product_attention(q, k, v, bias, rate)
    scores, scale = q @ k.mT, q.shape[-1] ** -0.5
    scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
    return dropout(scores.softmax(-1), rate, True) @ v


def split_heads(packed: Tensor, layout: Layout, parts: int, heads: int) -> Tensor:
    """(rows, parts · width) → (parts, batch, heads, longest, head width)."""
    return (
        layout.pad(packed)
        .view(layout.batch, layout.longest, parts, heads, -1)
        .permute(2, 0, 3, 1, 4)
    )


def merge_heads(padded: Tensor, layout: Layout) -> Tensor:
    return layout.pack(padded.transpose(1, 2).flatten(2))


ATTENTIONS: dict[str, type["SelfAttention"]] = {}
Kind = TypeVar("Kind", bound=type["SelfAttention"])


def register_attention(name: str) -> Callable[[Kind], Kind]:
    """Make a subclass of `SelfAttention` available as `--attention NAME`."""

    def register(kind: Kind) -> Kind:
        ATTENTIONS[name] = kind
        return kind

    return register


@register_attention("self")
class SelfAttention(nn.Module):
    """Every frame attends to all it may see. Other kinds override `attend`."""

    streams = True  # whether `attend` keeps to a horizon that differs between queries

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__()
        self.heads, self.rate = config.heads, rate
        self.qkv = xavier_linear(config.embed_dim, 3 * config.embed_dim)
        self.out = xavier_linear(config.embed_dim, config.embed_dim)
        self.maps: list[Tensor] | None = (
            None  # set to a list to collect (batch, heads, queries, keys) maps
        )

    def forward(
        self, x: Tensor, layout: Layout, sight: Sight, cache: Cache | None = None
    ) -> Tensor:
        qkv = split_heads(self.qkv(x), layout, 3, self.heads)
        q, k, v = qkv.unbind() if cache is None else (qkv[0], *cache.extend(qkv[1:]).unbind())
        if (
            self.maps is not None
        ):  # the output is linear in the values, so one-hot values give the map
            one_hot = torch.eye(k.shape[2], dtype=k.dtype, device=k.device).expand(
                *k.shape[:2], -1, -1
            )
            self.maps.append(self.attend(q, k, one_hot, sight))
        return self.out(merge_heads(self.attend(q, k, v, sight), layout))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        """All are (batch, heads, frames, head width). With a cache, the queries are the last of the frames."""
        return dense_attention(q, k, v, sight, self.rate if self.training else 0.0)


class CrossAttention(nn.Module):
    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__()
        self.heads, self.rate = config.heads, rate
        self.q = xavier_linear(config.embed_dim, config.embed_dim)
        self.kv = xavier_linear(config.embed_dim, 2 * config.embed_dim)
        self.out = xavier_linear(config.embed_dim, config.embed_dim)

    def project(self, memory: Tensor, layout: Layout) -> Tensor:
        """The keys and values of the encoder's output, in a cache's shape."""
        return split_heads(self.kv(memory), layout, 2, self.heads)

    def forward(self, x: Tensor, layout: Layout, pairs: Tensor, sight: Sight) -> Tensor:
        q = split_heads(self.q(x), layout, 1, self.heads).squeeze(0)
        k, v = pairs.unbind()
        return self.out(
            merge_heads(
                dense_attention(q, k, v, sight, self.rate if self.training else 0.0), layout
            )
        )
