"""The offline network: GASLT, Joint-SLT and what lies between them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.decoder import Decoder
from slt_fairseq.nn.encoder import Encoder, SentencePooling
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear


@dataclass(frozen=True)
class Encoding:
    layout: Layout  # of steps, which are frames unless those are pooled
    states: Tensor  # (steps, width), the first pass; the CTC and gloss heads read it
    memory: Tensor  # (steps, width), what the decoder attends to
    segments: Tensor | None = None  # (batch, longest), numbered from 0
    weights: Tensor | None = None  # (batch, longest), integrate-and-fire's
    waitk: int | None = None

    def sight(self, tokens: Tensor) -> Sight:
        """What the tokens at these (count,) positions may see (SimulSLT, section 3.4.2)."""
        if self.waitk is None or self.segments is None:
            return Sight.whole(self.layout)
        counts = (tokens + self.waitk).expand(self.layout.batch, -1)
        return Sight(steps_before(self.segments, self.layout, counts))

    def segment_counts(self) -> Tensor:
        """(batch, 1), with a last segment that is still open."""
        assert self.segments is not None
        return self.segments.gather(1, self.layout.sizes - 1) + 1


def steps_before(segments: Tensor, layout: Layout, counts: Tensor) -> Tensor:
    """How many steps lie in each clip's first `counts` segments. counts: (batch, any)."""
    return torch.minimum(torch.searchsorted(segments, counts.contiguous()), layout.sizes)


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        config.check()
        self.config = config
        self.sizes = sizes
        self.encoder = Encoder(config, sizes)
        self.decoder = Decoder(config, sizes)
        self.pooling = SentencePooling(config)
        self.ctc: nn.Linear | None = None
        if config.ctc_head == "text":
            self.ctc = xavier_linear(config.embed_dim, sizes.tokens)
        elif config.ctc_head == "auto" and sizes.glosses:
            self.ctc = xavier_linear(config.embed_dim, sizes.glosses)

    def encode(self, frames: Tensor, layout: Layout, waitk: int | None = None) -> Encoding:
        """frames: (frames of all clips, feature width)."""
        x, layout = self.encoder.embed(frames, layout)
        states = self.encoder.stack(x, layout, Sight.whole(layout))
        return Encoding(layout, states, states)

    def logits(self, encoding: Encoding, previous: Tensor, layout: Layout) -> Tensor:
        """previous: (tokens of all sentences,), shifted right. Returns (tokens, vocabulary)."""
        sight = encoding.sight(torch.arange(layout.longest, device=layout.device))
        source = self.decoder.project(encoding.memory, encoding.layout)
        return self.decoder.output(self.decoder(previous, layout, source, sight))
