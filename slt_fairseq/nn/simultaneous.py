"""The simultaneous network: a causal pass, segments, and a second pass that sees whole segments."""

import torch
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.attention import ATTENTIONS, SelfAttention, Sight
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes
from slt_fairseq.nn.integrate_and_fire import BoundaryPredictor, gloss_embeddings, segment_ids
from slt_fairseq.nn.layers import Stack
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.network import Encoding, Network, steps_before


class GlossDecoder(nn.Module):
    """Predicts one gloss from each integrated embedding, which teaches the weights where signs end."""

    def __init__(self, config: SimultaneousConfig, sizes: Sizes) -> None:
        super().__init__()
        self.stack = Stack(config, SelfAttention, config.gloss_decoder_layers)
        self.output = xavier_linear(config.embed_dim, sizes.glosses)

    def forward(self, encoding: Encoding, glosses: Layout) -> Tensor:
        """Returns (glosses of all clips, gloss vocabulary)."""
        assert encoding.weights is not None
        states = encoding.layout.pad(encoding.states)
        embeddings = glosses.pack(
            gloss_embeddings(states, encoding.weights, glosses.sizes, glosses.longest)
        )
        return self.output(self.stack(embeddings.to(states.dtype), glosses, Sight.causal(glosses)))


class ChangeHead(nn.Module):
    """From the decoder's state on a prefix, predicts how much the whole clip would change the next token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = xavier_linear(width, width)
        self.change = xavier_linear(width, 1)

    def forward(self, states: Tensor) -> Tensor:
        """(tokens, width) → (tokens,) logits."""
        return self.change(self.hidden(states).relu())[:, 0].float()


class SimultaneousNetwork(Network):
    config: SimultaneousConfig

    def __init__(self, config: SimultaneousConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        if not ATTENTIONS[config.attention].streams:
            raise InputError(
                f"--attention {config.attention} looks at later frames, so it cannot stream."
            )
        fires = config.segments == "auto" and sizes.glosses > 0
        self.boundaries = BoundaryPredictor(config.embed_dim) if fires else None
        self.gloss_decoder = (
            GlossDecoder(config, sizes) if fires and config.gloss_decoder_layers else None
        )
        self.static_steps = max(1, round(config.segment_ms / (sizes.frame_ms * config.pool_frames)))
        self.join = (
            xavier_linear(2 * config.embed_dim, config.embed_dim)
            if config.fusion == "concat"
            else None
        )
        self.change_head = ChangeHead(config.embed_dim) if config.change_head else None

    def encode(self, frames: Tensor, layout: Layout, waitk: int | None = None) -> Encoding:
        """Without `waitk`, the second pass and the decoder see the whole clip."""
        x, layout = self.encoder.embed(frames, layout)
        states = self.encoder.stack(x, layout, Sight.causal(layout))
        if self.boundaries is None:
            weights = None
            segments = (torch.arange(layout.longest, device=x.device) // self.static_steps).repeat(
                layout.batch, 1
            )
        else:
            weights = layout.pad(self.boundaries(states))
            segments = segment_ids(weights)
        memory = states
        if self.config.fusion != "none":
            # Nothing is written before k segments close, so those are one block.
            blocks = (
                Sight(steps_before(segments, layout, (segments + 1).clamp_min(waitk)))
                if waitk
                else None
            )
            memory = self.fuse(states, self.encoder.stack(x, layout, blocks or Sight.whole(layout)))
        return Encoding(layout, states, memory, segments, weights, waitk)

    def fuse(self, first: Tensor, second: Tensor) -> Tensor:
        if self.join is not None:
            return self.join(torch.cat([first, second], 1))
        return first + second if self.config.fusion == "add" else second


def build_network(config: NetworkConfig, sizes: Sizes) -> Network:
    return (
        SimultaneousNetwork(config, sizes)
        if isinstance(config, SimultaneousConfig)
        else Network(config, sizes)
    )
