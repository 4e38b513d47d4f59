"""Pre-norm transformer layers on packed rows. Training and streaming run the same ones."""

from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from slt_fairseq.nn.attention import CrossAttention, SelfAttention, Sight, Strand
from slt_fairseq.nn.cache import Cache
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear


class Layer(nn.Module):
    """Self-attention, then cross-attention if the layer has it, then a feed-forward block."""

    def __init__(
        self, config: NetworkConfig, kind: type[SelfAttention], rate: float, cross: bool = False
    ) -> None:
        super().__init__()
        self.rate = rate
        self.inner_rate = rate if config.inner_dropout is None else config.inner_dropout
        self.attention_norm = nn.LayerNorm(config.embed_dim)
        self.attention = kind(config, self.inner_rate)
        if cross:
            self.cross_norm = nn.LayerNorm(config.embed_dim)
            self.cross = CrossAttention(config, self.inner_rate)
        self.ffn_norm = nn.LayerNorm(config.embed_dim)
        self.widen = xavier_linear(config.embed_dim, config.ffn_dim)
        self.narrow = xavier_linear(config.ffn_dim, config.embed_dim)

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        sight: Sight,
        cache: Cache | None = None,
        source: tuple[Tensor, Sight] | None = None,
    ) -> Tensor:
        """x: (rows, width). source: the encoder's keys and values, and which each row sees."""
        attended = self.attention(self.attention_norm(x), layout, sight, cache)
        x = x + dropout(attended, self.rate, self.training)
        if source is not None:
            attended = self.cross(self.cross_norm(x), layout, *source)
            x = x + dropout(attended, self.rate, self.training)
        return self._feed_forward(x)

    def extend(
        self, x: Tensor, strands: Sequence[Strand], sources: Sequence[Tensor] | None = None
    ) -> Tensor:
        """The same at inference, for the new rows of several streams."""
        x = x + self.attention.extend(self.attention_norm(x), strands)
        if sources is not None:
            x = x + self.cross.extend(self.cross_norm(x), sources)
        return self._feed_forward(x)

    def _feed_forward(self, x: Tensor) -> Tensor:
        hidden = self.widen(self.ffn_norm(x))
        # In training the layer's output may be a view, which autograd would have to copy.
        hidden = hidden.relu() if hidden.requires_grad else hidden.relu_()
        hidden = dropout(hidden, self.inner_rate, self.training)
        return x + dropout(self.narrow(hidden), self.rate, self.training)


class Stack(nn.Module):
    """Layers without cross-attention, and the final norm."""

    def __init__(self, config: NetworkConfig, kind: type[SelfAttention], depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(config, kind, config.dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(config.embed_dim)

    def forward(self, x: Tensor, layout: Layout, sight: Sight) -> Tensor:
        """(rows, width) → (rows, width)."""
        for layer in self.layers:
            x = layer(x, layout, sight)
        return self.norm(x)

    def new_caches(self) -> list[Cache]:
        """What one stream keeps between calls of `extend`."""
        return [Cache() for _ in self.layers]

    def extend(
        self,
        x: Tensor,
        rows: Sequence[int],
        caches: Sequence[list[Cache]],
        sights: Sequence[Sight],
    ) -> Tensor:
        """Run the new rows of several streams. `rows`, `caches` and `sights` have one for each."""
        for layer, layer_caches in zip(self.layers, zip(*caches)):
            strands = list(map(Strand, rows, layer_caches, sights))
            x = cast(Layer, layer).extend(x, strands)
        return self.norm(x)
