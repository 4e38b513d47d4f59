"""The fixed sparse attentions of GASLT's Table 6. Each costs time linear in the clip's length."""

import torch
from torch import Tensor

from slt_fairseq.nn.attention import SelfAttention, Sight, dense_attention, register_attention
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.sparse import scores_at, weighted_sum


@register_attention("sliding")
class SlidingAttention(SelfAttention):
    """A window of N frames centred on the query, cut off at the clip's ends."""

    streams = False
    dilation = 1

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__(config, rate)
        self.window = config.window

    def links(self, frames: Tensor, length: Tensor) -> Tensor:
        """The frames that each frame attends to; those outside the clip are dropped.

        frames: (frames, 1). length: (batch or 1, 1, 1, 1). Returns (…, frames, slots).
        """
        window = torch.arange(self.window, device=frames.device) - self.window // 2
        return frames + self.dilation * window

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        length = sight.reach(k)
        frames = torch.arange(q.shape[2], device=q.device)[:, None]
        links = self.links(torch.minimum(frames, length - 1), length)
        inside = (links >= 0) & (links < length)
        index = (links * inside).expand(*q.shape[:3], -1)
        weights = scores_at(q, k, index).masked_fill(~inside, -torch.inf).softmax(-1)
        return weighted_sum(dropout(weights, self.rate, self.training), v, index)


@register_attention("dilated")
class DilatedAttention(SlidingAttention):
    """The sliding window on every second frame."""

    dilation = 2


@register_attention("global")
class GlobalAttention(SlidingAttention):
    """The sliding window, and the first frame sees and is seen by all."""

    def links(self, frames: Tensor, length: Tensor) -> Tensor:
        return _with_link(super().links(frames, length), torch.zeros_like(frames))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        rate = self.rate if self.training else 0.0
        first = dense_attention(q[:, :, :1], k, v, sight, rate)
        others = super().attend(q, k, v, sight)[:, :, 1:]
        return torch.cat([first, others], 2)


@register_attention("bigbird")
class BigBirdAttention(GlobalAttention):
    """Global attention with three pseudo-random links.

    They depend only on the layer, the frame and the clip's length, and so never on the batch.
    """

    def __init__(self, config: NetworkConfig, rate: float) -> None:
        super().__init__(config, rate)
        self.salts: Tensor
        self.register_buffer("salts", torch.randint(2**30, (3,)))

    def links(self, frames: Tensor, length: Tensor) -> Tensor:
        links = super().links(frames, length)
        random_links = _scramble(frames + self.salts) % length
        for link in random_links.split(1, -1):
            links = _with_link(links, link)
        return links


def _with_link(links: Tensor, link: Tensor) -> Tensor:
    """Add a slot, left empty where it would count a frame twice."""
    is_new = (links != link).all(-1, keepdim=True)
    link = link.where(is_new, -1)
    return torch.cat([links.expand(*link.shape[:-1], -1), link], -1)


def _scramble(numbers: Tensor) -> Tensor:
    for _ in range(2):
        numbers = ((numbers ^ (numbers >> 15)) * 1_540_483_477) % 2**31
    return numbers >> 7
