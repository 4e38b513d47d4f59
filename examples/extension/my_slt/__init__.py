"""An attention, a loss and a policy, added from outside the package. Use it as `--user-dir`."""

from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.criterions import register_criterion
from torch import Tensor

# fairseq takes one --user-dir, so this one registers slt_fairseq too.
import slt_fairseq.tasks  # noqa: F401
from slt_fairseq.criterions.base import Pass, SignCriterion, SignCriterionConfig, Term
from slt_fairseq.decoding.policies import Moment, Policy, register_policy
from slt_fairseq.nn.attention import SelfAttention, Sight, register_attention


@register_attention("fading")
class FadingAttention(SelfAttention):
    """Self-attention whose scores fall with distance."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        frames = torch.arange(k.shape[2], device=k.device)
        distances = (frames[-q.shape[2] :, None] - frames).abs()
        scores = q @ k.mT / q.shape[-1] ** 0.5 - 0.2 * distances.to(q.dtype)
        hidden = sight.bias(k)  # padding, and in a simultaneous model the future
        if hidden is not None:
            scores = scores + hidden
        return scores.softmax(-1) @ v


@dataclass
class SmoothStatesConfig(SignCriterionConfig):
    smoothness_weight: float = field(
        default=0.1, metadata={"help": "weight of the smoothness loss"}
    )


@register_criterion("smooth_states", dataclass=SmoothStatesConfig)
class SmoothStates(SignCriterion):
    """The usual terms, and one that keeps neighbouring states alike, logged as smoothness_loss."""

    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(cfg, task)
        self.smoothness_weight = cfg.smoothness_weight

    def terms(self, run: Pass) -> dict[str, Term]:
        layout = run.encoding.layout
        changes = layout.pad(run.encoding.states).diff(dim=1)
        jumps = changes.square().mean(-1) * layout.is_real[:, 1:]
        smoothness = Term(self.smoothness_weight, (jumps / layout.sizes).sum())
        return {**super().terms(run), "smoothness": smoothness}


@register_policy("confident")
class Confident(Policy):
    """`--policy confident:0.6` writes once the best token is that likely."""

    def __init__(self, probability: float) -> None:
        self.probability = probability

    def should_write(self, moment: Moment) -> bool:
        return float(moment.prediction.log_probs.max().exp()) >= self.probability
