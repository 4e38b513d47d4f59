"""Trying an attention on random frames, to see whether it reads what it must not.

One that does would train without complaint, and only translate worse.
"""

import torch
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.attention import SelfAttention, Sight
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from slt_fairseq.nn.layout import Layout

_FRAMES = 11
_CPU = torch.device("cpu")
_ADVICE = "Its `attend` must keep to `sight`: add `sight.bias(k)` to its scores, unless it is None."


def require_keeps_to_sight(kind: type[SelfAttention], config: NetworkConfig) -> None:
    """Refuse an attention that reads padding, other clips or, in a stream, later frames."""
    with torch.random.fork_rng(devices=[]), _CPU, torch.no_grad():
        torch.default_generator.manual_seed(0)
        attention = kind(config, 0.0).eval()
        for weight in attention.parameters():  # a gate that starts shut would hide a leak
            weight.add_(torch.randn_like(weight), alpha=0.02)
        clip = torch.randn(_FRAMES, config.embed_dim)
        must_stream = isinstance(config, SimultaneousConfig) and kind.streams
        if must_stream and _sees_the_future(attention, clip):
            raise InputError(
                f"--attention {config.attention} looks at later frames, which a stream does not "
                f"have yet. {_ADVICE} If it cannot, set `streams = False`."
            )
        if _depends_on_batch(attention, clip):
            raise InputError(
                f"--attention {config.attention} reads padding or other clips, so a clip's "
                f"translation would depend on its batch. {_ADVICE}"
            )


def _depends_on_batch(attention: SelfAttention, clip: Tensor) -> bool:
    single = Layout([len(clip)], _CPU)
    alone = attention(clip, single, Sight.whole(single))
    longer = torch.randn(3 * len(clip), clip.shape[1])
    pair = Layout([len(longer), len(clip)], _CPU)
    together = attention(torch.cat([longer, clip]), pair, Sight.whole(pair))
    return _differ(alone, together[len(longer) :])


def _sees_the_future(attention: SelfAttention, clip: Tensor) -> bool:
    """Cut the clip at each horizon: of the first pass, and of a second pass over segments."""
    for segment in (1, 3):
        whole = _by_segments(attention, clip, segment)
        for seen in range(segment, len(clip), segment):
            if _differ(whole[:seen], _by_segments(attention, clip[:seen], segment)):
                return True
    return False


def _by_segments(attention: SelfAttention, clip: Tensor, segment: int) -> Tensor:
    ends = (torch.arange(len(clip)) // segment + 1) * segment
    sight = Sight(ends.clamp_max(len(clip))[None])
    return attention(clip, Layout([len(clip)], _CPU), sight)


def _differ(first: Tensor, second: Tensor) -> bool:
    return not torch.allclose(first, second, rtol=1e-3, atol=1e-4)
