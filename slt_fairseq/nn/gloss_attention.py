"""GASLT's attention: a frame attends to N positions near it, moved by offsets it predicts."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from slt_fairseq.nn.attention import SelfAttention, Sight, register_attention
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.precision import full_precision
from slt_fairseq.nn.sparse import at_least_float32, scores_at, weighted_sum


@register_attention("gloss")
class GlossAttention(SelfAttention):
    """Gloss attention (GASLT, section 4.2).

    The paper interpolates keys and values. That is linear, so here scores are interpolated in place
    of keys, and weights are spread in place of values.
    """

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__(config, rate)
        self.window = config.window
        if isinstance(config, SimultaneousConfig):
            self.behind = config.window - 1  # a stream has nothing ahead
        else:
            self.behind = math.ceil(config.window / 2)
        self.offsets = xavier_linear(config.embed_dim, config.heads * config.window)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        offsets = self._offsets(q)
        whole = offsets.detach().floor()
        neighbours = self._neighbours(whole, k, sight)

        # Slots go first for the softmax, which is slow over a short last dimension.
        fraction = (offsets - whole).movedim(-1, 0).contiguous()
        scores = scores_at(q, k, neighbours).movedim(-1, 0).contiguous()
        at_low, at_high = scores.chunk(2)
        weights = torch.lerp(at_low, at_high, fraction).softmax(0)
        weights = dropout(weights, self.rate, self.training)

        on_high = weights * fraction
        on_low = weights - on_high
        return weighted_sum(torch.cat([on_low, on_high]).movedim(0, -1), v, neighbours)

    def _offsets(self, q: Tensor) -> Tensor:
        """(batch, heads, frames, window), in at least float32, whatever the rest runs in."""
        with full_precision(q):
            whole_query = at_least_float32(q.transpose(1, 2).flatten(2))
            weight = self.offsets.weight.to(whole_query.dtype)
            offsets = F.linear(whole_query, weight, self.offsets.bias.to(whole_query.dtype))
        return offsets.unflatten(-1, (self.heads, self.window)).transpose(1, 2).contiguous()

    def _neighbours(self, whole_offsets: Tensor, k: Tensor, sight: Sight) -> Tensor:
        """The frame below each position, then the one above: (batch, heads, frames, 2 · window).

        They are counted in integers, so a position cannot round to the clip's length.
        """
        keys = k.shape[2]
        queries = whole_offsets.shape[2]
        frames = torch.arange(keys - queries, keys, device=k.device)[:, None]
        window = torch.arange(self.window, device=k.device) - self.behind
        reach = sight.reach(k).int()
        low = (whole_offsets.int() + (frames + window).int()) % reach
        high = low + 1
        wrapped_high = high * (high != reach)
        return torch.cat([low, wrapped_high], -1).long()
