"""Training for policies that adapt to the clip."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from fairseq.criterions import register_criterion

from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.common.options import option, require_choice
from slt_fairseq.criterions.base import Pass, Term
from slt_fairseq.criterions.ctc_distillation import CtcDistillation, CtcDistillationConfig
from slt_fairseq.nn import losses
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Encoding, Network, steps_before
from slt_fairseq.nn.simultaneous import SimultaneousNetwork


@dataclass
class PrefixDistillationConfig(CtcDistillationConfig):
    change_weight: float = option(0.5, "weight of the change head's loss")


@register_criterion("prefix_distillation", dataclass=PrefixDistillationConfig)
class PrefixDistillation(CtcDistillation):
    """Decodes each sentence twice, at half the weight: from the whole clip, and from a prefix that grows at random.

    The change head learns how far apart their predictions are. Both learn from the teacher, if there is one.
    The whole clip's prediction is no stand-in for a teacher: distilling from it lowers BLEU.
    """

    @exit_on_bad_input()
    def __init__(self, cfg: Any, task: Any) -> None:
        require_choice(cfg, "distill", ("token",))
        super().__init__(cfg, task)
        self.change_weight = cfg.change_weight

    def check_fits(self, network: Network) -> None:
        if getattr(network, "change_head", None) is None:
            raise InputError(
                "--criterion prefix_distillation needs a simultaneous model with --change-head."
            )

    def translation_terms(self, run: Pass) -> dict[str, Term]:
        network, encoding, text = run.network, run.encoding, run.batch.text
        assert isinstance(network, SimultaneousNetwork) and network.change_head is not None
        decoder, device = network.decoder, text.layout.device
        source = decoder.project(encoding.memory, encoding.layout)
        prefixes = random_prefixes(encoding, text.layout, self.training)
        # With the same dropout in both, they differ only by what they have seen.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            whole = decoder.output(
                decoder(text.previous, text.layout, source, Sight.whole(encoding.layout))
            )
        states = decoder(text.previous, text.layout, source, prefixes)
        prefix = decoder.output(states)

        change = F.binary_cross_entropy_with_logits(
            network.change_head(states), losses.prediction_change(prefix, whole), reduction="sum"
        )
        weight = (self.translation_weight if self.has_teacher else 1) / 2
        terms = {
            "translation": Term(weight, self.cross_entropy(whole, text)),
            "prefix": Term(weight, self.cross_entropy(prefix, text)),
            "change": Term(self.change_weight, change),
        }
        if self.has_teacher:
            target = self.teacher_logits(run)
            distilled = [
                losses.distillation(logits, target, self.temperature) for logits in (prefix, whole)
            ]
            terms["distill"] = Term(self.distill_weight / 2, torch.stack(distilled).sum())
        return terms


def random_prefixes(encoding: Encoding, text: Layout, training: bool) -> Sight:
    """Each token sees the share `start + slope · (its place in the sentence)` of its clip's segments."""
    assert encoding.segments is not None
    draws = (
        torch.rand(2, text.batch, 1, device=text.device)
        if training
        else torch.full((2, 1, 1), 0.5, device=text.device)
    )
    start, slope = 0.7 * draws[0] - 0.1, draws[1] + 0.4
    shares = start + slope * torch.arange(text.longest, device=text.device) / text.sizes
    counts = (shares * encoding.segment_counts()).ceil().clamp_min(1).long()
    return Sight(steps_before(encoding.segments, encoding.layout, counts))
