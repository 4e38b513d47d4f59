"""Pre-norm transformer layers on packed rows. Training and streaming run the same ones, with or without a cache."""

from torch import Tensor, nn

from slt_fairseq.nn.attention import Cache, CrossAttention, SelfAttention, Sight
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
        self.rate, self.inner_rate = (
            rate,
            rate if config.inner_dropout is None else config.inner_dropout,
        )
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
        cache: Cache | None,
        source: tuple[Tensor, Sight] | None = None,
    ) -> Tensor:
        """x: (rows, width). source: the encoder's keys and values, and which of them each row sees."""
        x = x + dropout(
            self.attention(self.attention_norm(x), layout, sight, cache), self.rate, self.training
        )
        if source is not None:
            x = x + dropout(
                self.cross(self.cross_norm(x), layout, *source), self.rate, self.training
            )
        hidden = dropout(self.widen(self.ffn_norm(x)).relu(), self.inner_rate, self.training)
        return x + dropout(self.narrow(hidden), self.rate, self.training)


class Stack(nn.Module):
    """Layers without cross-attention, and the final norm."""

    def __init__(self, config: NetworkConfig, kind: type[SelfAttention], depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(config, kind, config.dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(config.embed_dim)

    def new_caches(self) -> list[Cache]:
        return [Cache() for _ in self.layers]

    def forward(
        self, x: Tensor, layout: Layout, sight: Sight, caches: list[Cache] | None = None
    ) -> Tensor:
        for number, layer in enumerate(self.layers):
            x = layer(x, layout, sight, caches[number] if caches else None)
        return self.norm(x)
