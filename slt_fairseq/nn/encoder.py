"""The encoder, and the pooling of its output into one vector a clip."""

import numpy as np
import torch
from torch import Tensor, nn

from slt_fairseq.nn import gloss_attention, local_attention  # noqa: F401  (they register themselves)
from slt_fairseq.nn.attention import ATTENTIONS, SelfAttention, Sight
from slt_fairseq.nn.attention_probe import require_keeps_to_sight
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.embedding import add_positions
from slt_fairseq.nn.frame_embedding import FrameEmbedding, FrontEnd
from slt_fairseq.nn.gloss_source import GlossEmbedding
from slt_fairseq.nn.layers import Layer, Stack
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.points.embedding import PointEmbedding


class Encoder(nn.Module):
    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        attention = _attention(config)
        self.rate = config.embed_dropout
        self.frames = _front_end(config, sizes)
        self.cls: nn.Parameter | None = None
        if config.sentence_pooling == "cls":
            self.cls = nn.Parameter(torch.randn(1, config.embed_dim) * 0.02)
        self.stack = Stack(config, attention, config.encoder_layers)
        if config.sentence_pooling.startswith("layer_"):  # GASLT, Table 8
            self.stack.layers.append(Layer(config, SelfAttention, config.dropout))

    def embed(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(frames, feature width) → the stack's (steps, width) input, and its layout."""
        x, layout = self.frames(frames, layout)
        if self.cls is not None:
            x, layout = _prepend(self.cls, x, layout)
        x = add_positions(x, layout.positions)
        return dropout(x, self.rate, self.training), layout


def _front_end(config: NetworkConfig, sizes: Sizes) -> FrontEnd:
    if sizes.source_glosses:
        return GlossEmbedding(config, sizes)
    if sizes.points is not None:
        return PointEmbedding(config, sizes)
    return FrameEmbedding(config, sizes)


def _attention(config: NetworkConfig) -> type[SelfAttention]:
    kind = ATTENTIONS[config.attention]
    if not kind.__module__.startswith("slt_fairseq."):  # the tests probe ours
        require_keeps_to_sight(kind, config)
    return kind


def _prepend(row: Tensor, x: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
    """Put the same (1, width) row before each clip."""
    longer = Layout(layout.lengths + 1, layout.device)
    own_rows = np.arange(longer.rows) - longer.owners
    rows = np.where(longer.positions == 0, 0, own_rows)
    return torch.cat([row, x]).index_select(0, on_device(rows, x.device)), longer


class SentencePooling(nn.Module):
    """The clip's embedding for knowledge transfer (GASLT, section 4.3 and Table 8)."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        extra, _, self.kind = config.sentence_pooling.rpartition("_")
        self.attention = SelfAttention(config, 0.0) if extra == "attention" else None

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        """(steps, width) → (batch, width), in float32."""
        if self.attention is not None:
            states = self.attention(states, layout, Sight.whole(layout))
        if self.kind == "mean":
            return layout.mean(states)
        padded = layout.pad(states.float())
        if self.kind == "cls":
            return padded[:, 0]
        return padded.masked_fill(~layout.is_real[..., None], -torch.inf).amax(1)
