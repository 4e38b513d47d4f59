"""The simultaneous network: a causal pass, segments, and a second pass over whole segments."""

import torch
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.attention import ATTENTIONS, CrossAttention, SelfAttention, Sight
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes
from slt_fairseq.nn.embedding import add_positions
from slt_fairseq.nn.integrate_and_fire import BoundaryPredictor, gloss_embeddings, segment_ids
from slt_fairseq.nn.layers import Stack
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.network import Encoding, Network, steps_before


class GlossDecoder(nn.Module):
    """The auxiliary decoder (SimulSLT, section 3.4.1).

    It predicts one gloss from each integrated embedding, which teaches the weights where signs end.
    """

    def __init__(self, config: SimultaneousConfig, sizes: Sizes) -> None:
        super().__init__()
        self.bidirectional = config.gloss_decoder == "bidirectional"
        self.stack = Stack(config, SelfAttention, config.gloss_decoder_layers)
        self.output = xavier_linear(config.embed_dim, sizes.glosses)

    def forward(self, encoding: Encoding, glosses: Layout) -> Tensor:
        """Returns (glosses of all clips, gloss vocabulary)."""
        assert encoding.weights is not None
        states = encoding.layout.pad(encoding.states)
        padded = gloss_embeddings(states, encoding.weights, glosses.sizes, glosses.longest)
        x = glosses.pack(padded).to(states.dtype)
        if self.bidirectional:
            x = add_positions(x, glosses.positions)
            sight = Sight(glosses.sizes.clamp_min(1))  # a clip may have no glosses
        else:
            sight = Sight.causal(glosses)
        return self.output(self.stack(x, glosses, sight))


class ChangeHead(nn.Module):
    """Predicts from a prefix how much the whole clip would change the next token."""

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
        self.boundaries: BoundaryPredictor | None = None
        self.gloss_decoder: GlossDecoder | None = None
        if config.segments == "auto" and sizes.glosses:
            self.boundaries = BoundaryPredictor(config.embed_dim)
            if config.gloss_decoder_layers:
                self.gloss_decoder = GlossDecoder(config, sizes)
        step_ms = sizes.frame_ms * config.pool_frames
        self.static_steps = max(1, round(config.segment_ms / step_ms))
        self.join: nn.Linear | None = None
        if config.fusion == "concat":
            self.join = xavier_linear(2 * config.embed_dim, config.embed_dim)
        self.change_head = ChangeHead(config.embed_dim) if config.change_head else None

    def encode(self, frames: Tensor, layout: Layout, waitk: int | None = None) -> Encoding:
        """Both passes (SimulSLT, sections 3.2 and 3.5).

        Without `waitk`, the second pass and the decoder see the whole clip.
        """
        x, layout = self.encoder.embed(frames, layout)
        states = self.encoder.stack(x, layout, Sight.causal(layout))
        if self.boundaries is None:
            weights = None
            steps = torch.arange(layout.longest, device=x.device)
            segments = (steps // self.static_steps).repeat(layout.batch, 1)
        else:
            weights = layout.pad(self.boundaries(states))
            segments = segment_ids(weights)
        memory = states
        if self.config.fusion != "none":
            second = self.encoder.stack(x, layout, _second_sight(segments, layout, waitk))
            memory = self.fuse(states, second)
        return Encoding(layout, states, memory, segments, weights, waitk)

    def fuse(self, first: Tensor, second: Tensor) -> Tensor:
        """Join the (steps, width) outputs of the two passes (SimulSLT, section 4.6.5)."""
        if self.join is not None:
            return self.join(torch.cat([first, second], 1))
        if self.config.fusion == "add":
            return first + second
        return second


def _second_sight(segments: Tensor, layout: Layout, waitk: int | None) -> Sight:
    """A step sees its whole segment and all earlier ones."""
    if not waitk:
        return Sight.whole(layout)
    counts = (segments + 1).clamp_min(waitk)  # nothing is written before k segments close
    return Sight(steps_before(segments, layout, counts))


def build_network(config: NetworkConfig, sizes: Sizes) -> Network:
    network: Network
    if isinstance(config, SimultaneousConfig):
        network = SimultaneousNetwork(config, sizes)
    else:
        network = Network(config, sizes)
    if config.xavier_apart:
        _initialise_apart(network)
    return network


def _initialise_apart(network: Network) -> None:
    """Xavier's bound falls with a matrix's size, so fused matrices start with smaller weights."""
    for module in network.modules():
        if isinstance(module, SelfAttention):
            fused = module.qkv.weight
        elif isinstance(module, CrossAttention):
            fused = module.kv.weight
        else:
            continue
        for matrix in fused.detach().split(network.config.embed_dim):
            nn.init.xavier_uniform_(matrix)
