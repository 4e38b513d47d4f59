"""The encoder, and the pooling of its output into one vector a clip."""

import numpy as np
import torch
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn import gloss_attention, local_attention  # noqa: F401  (they register themselves)
from slt_fairseq.nn.attention import ATTENTIONS, SelfAttention, Sight
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.embedding import FrameEmbedding, add_positions
from slt_fairseq.nn.layers import Stack
from slt_fairseq.nn.layout import Layout, on_device


class Encoder(nn.Module):
    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        if config.attention not in ATTENTIONS:
            raise InputError(
                f"there is no attention {config.attention!r}, only {', '.join(ATTENTIONS)}. "
                "For one of your own, pass its module as --user-dir."
            )
        self.rate = config.embed_dropout
        self.frames = FrameEmbedding(config, sizes)
        self.cls = (
            nn.Parameter(torch.randn(1, config.embed_dim) * 0.02)
            if config.sentence_pooling == "cls"
            else None
        )
        self.stack = Stack(config, ATTENTIONS[config.attention], config.encoder_layers)

    def embed(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(frames, feature width) → the stack's (steps, width) input."""
        x, layout = self.frames(frames, layout)
        if self.cls is not None:
            layout = Layout(layout.lengths + 1, layout.device)
            rows = np.where(layout.positions == 0, 0, np.arange(layout.rows) - layout.owners)
            x = torch.cat([self.cls, x]).index_select(0, on_device(rows, x.device))
        return dropout(add_positions(x, layout.positions), self.rate, self.training), layout


class SentencePooling(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        extra, _, self.kind = config.sentence_pooling.rpartition("_")
        self.attention = SelfAttention(config, 0.0) if extra else None

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        """(steps, width) → (batch, width), in float32."""
        if self.attention is not None:
            states = self.attention(states, layout, Sight.whole(layout))
        if self.kind == "mean":
            return layout.mean(states)
        padded = layout.pad(states.float())
        return (
            padded[:, 0]
            if self.kind == "cls"
            else padded.masked_fill(~layout.is_real[..., None], -torch.inf).amax(1)
        )
