"""GASLT's attention: each frame attends to N positions near it, moved by offsets that it predicts."""

import torch
import torch.nn.functional as F
from torch import Tensor

from slt_fairseq.nn.attention import SelfAttention, Sight, register_attention
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.sparse import scores_at, weighted_sum


@register_attention("gloss")
class GlossAttention(SelfAttention):
    """Interpolation is linear, so scores are interpolated in place of keys, and weights spread in place of values."""

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__(config, rate)
        self.window = config.window
        # While streaming there is nothing ahead, so the window ends at the frame.
        self.behind = (
            config.window - 1 if isinstance(config, SimultaneousConfig) else -(-config.window // 2)
        )
        self.offsets = xavier_linear(config.embed_dim, config.heads * config.window)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        offsets = self._offsets(q)
        whole = offsets.detach().floor()
        fraction = offsets - whole
        frames = torch.arange(k.shape[2] - q.shape[2], k.shape[2], device=q.device)[:, None]
        # Whole frames are counted in integers, so a position cannot round to the clip's length.
        low = (
            whole.int() + (frames + torch.arange(self.window, device=q.device) - self.behind).int()
        )
        reach = sight.reach(k).int()
        low = low % reach
        high = low + 1
        index = torch.cat([low, high * (high != reach)], -1).long()
        # Slots go first for the softmax, which is slow over a short last dimension.
        fraction = fraction.movedim(-1, 0).contiguous()
        at_low, at_high = scores_at(q, k, index).movedim(-1, 0).contiguous().chunk(2)
        weights = dropout(
            torch.lerp(at_low, at_high, fraction).softmax(0), self.rate, self.training
        )
        on_high = weights * fraction
        return weighted_sum(torch.cat([weights - on_high, on_high]).movedim(0, -1), v, index)

    def _offsets(self, q: Tensor) -> Tensor:
        """(batch, heads, frames, window), in float32 whatever the precision of the rest."""
        with torch.autocast("cuda" if q.is_cuda else "cpu", enabled=False):
            whole_query = q.transpose(1, 2).flatten(2).float()
            offsets = F.linear(whole_query, self.offsets.weight.float(), self.offsets.bias.float())
        return offsets.unflatten(-1, (self.heads, self.window)).transpose(1, 2).contiguous()
