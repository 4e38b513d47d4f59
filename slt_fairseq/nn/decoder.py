"""The text decoder: all tokens at once for training, or one step at a time over caches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from slt_fairseq.nn.attention import SelfAttention, Sight, Strand
from slt_fairseq.nn.cache import Cache
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.embedding import TokenEmbedding
from slt_fairseq.nn.layers import Layer
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear


@lru_cache(maxsize=256)
def full_layout(batch: int, length: int, device: torch.device) -> Layout:
    return Layout([length] * batch, device)


@dataclass
class DecoderState:
    """For each layer, the keys and values of the tokens so far and of the source so far."""

    tokens: list[Cache]
    source: list[Cache]

    @classmethod
    def stack(cls, states: Sequence["DecoderState"]) -> "DecoderState":
        """Copy the states of streams into one batch, each padded to the longest."""
        tokens = zip(*(state.tokens for state in states))
        source = zip(*(state.source for state in states))
        return cls(list(map(Cache.stack, tokens)), list(map(Cache.stack, source)))

    def keep(self, clips: Tensor) -> None:
        """Drop all but these members of the batch."""
        for cache in self.tokens + self.source:
            cache.keep(clips)

    def rewind(self, length: int) -> None:
        """Forget all but the first tokens."""
        for cache in self.tokens:
            cache.length = length


class Decoder(nn.Module):
    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        rate = config.dropout if config.decoder_dropout is None else config.decoder_dropout
        self.embedding = TokenEmbedding(config, sizes)
        self.layers = nn.ModuleList()
        for _ in range(config.decoder_layers):
            self.layers.append(Layer(config, SelfAttention, rate, cross=True))
        self.norm = nn.LayerNorm(config.embed_dim)
        self.output = xavier_linear(config.embed_dim, sizes.tokens, bias=False)

    def project(self, memory: Tensor, layout: Layout) -> list[Tensor]:
        """Each layer's keys and values of the encoder's (steps, width) output."""
        return [layer.cross.project(memory, layout) for layer in self._layers]

    def forward(
        self, previous: Tensor, layout: Layout, source: list[Tensor], sight: Sight
    ) -> Tensor:
        """previous: (tokens,), each sentence shifted right. Returns (tokens, width)."""
        x = self.embedding(previous, layout.positions)
        causal = Sight.causal(layout)
        for layer, pairs in zip(self.layers, source):
            x = layer(x, layout, causal, None, (pairs, sight))
        return self.norm(x)

    def new_state(self) -> DecoderState:
        return DecoderState([Cache() for _ in self.layers], [Cache() for _ in self.layers])

    def read(self, state: DecoderState, memory: Tensor, layout: Layout) -> None:
        """Give a batch the source that `step` attends to."""
        for cache, pairs in zip(state.source, self.project(memory, layout)):
            cache.extend(pairs)

    def step(
        self,
        state: DecoderState,
        previous: Tensor,
        positions: np.ndarray,
        history: Sight,
        sight: Sight,
    ) -> Tensor:
        """previous: (batch, hypotheses). Returns (batch · hypotheses, width), for `output`.

        A clip's hypotheses share its caches, and `history` says which entries belong to each.
        `positions` has one for each hypothesis.
        """
        layout = full_layout(*previous.shape, previous.device)
        x = self.embedding(previous.flatten(), positions)
        for layer, tokens, source in zip(self.layers, state.tokens, state.source):
            x = layer(x, layout, history, tokens, (source.pairs, sight))
        return self.norm(x)

    def read_streams(self, states: Sequence[DecoderState], memory: Tensor, rows: list[int]) -> None:
        """Add to each stream's source its number of `rows` from the (steps, width) `memory`."""
        for number, layer in enumerate(self._layers):
            for state, pairs in zip(states, layer.cross.project_streams(memory, rows)):
                state.source[number].extend(pairs)

    def step_streams(
        self, states: Sequence[DecoderState], previous: Tensor, visible: Sequence[int]
    ) -> Tensor:
        """Decode one token for each stream, which sees the first `visible` steps of its source.

        previous: (streams,). Returns (streams, width), for `output`.
        """
        positions = np.array([state.tokens[0].length for state in states])
        x = self.embedding(previous, positions)
        for number, layer in enumerate(self._layers):
            strands = [Strand(1, state.tokens[number], Sight()) for state in states]
            sources = [state.source[number].first(count) for state, count in zip(states, visible)]
            x = layer.extend(x, strands, sources)
        return self.norm(x)

    @property
    def _layers(self) -> Sequence[Layer]:
        return cast(Sequence[Layer], self.layers)
