"""Training for policies that adapt to the clip."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from fairseq.criterions import register_criterion
from torch import Tensor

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
    """Decodes each sentence twice, at half the weight: from the whole clip, and from a prefix.

    The prefix grows at random. The change head learns how far apart the two predictions are.
    Both learn from the teacher, if there is one. The whole clip's prediction is no stand-in for a
    teacher: distilling from it lowers BLEU.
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
        network = run.network
        assert isinstance(network, SimultaneousNetwork)
        assert network.change_head is not None
        whole_states, prefix_states = self._decode_twice(run)
        whole = network.decoder.output(whole_states)
        prefix = network.decoder.output(prefix_states)
        run.predictions.extend([whole, prefix])

        predicted_change = network.change_head(prefix_states)
        true_change = losses.prediction_change(prefix, whole)
        change = F.binary_cross_entropy_with_logits(predicted_change, true_change, reduction="sum")
        weight = self.translation_weight if self.has_teacher else 1.0
        terms = {
            "translation": Term(weight / 2, self.cross_entropy(whole, run.batch.text)),
            "prefix": Term(weight / 2, self.cross_entropy(prefix, run.batch.text)),
            "change": Term(self.change_weight, change),
        }
        if self.has_teacher:
            target = self.teacher_logits(run)
            on_prefix = losses.distillation(prefix, target, self.temperature)
            on_whole = losses.distillation(whole, target, self.temperature)
            terms["distill"] = Term(self.distill_weight / 2, on_prefix + on_whole)
        return terms

    def _decode_twice(self, run: Pass) -> tuple[Tensor, Tensor]:
        """The decoder's (tokens, width) states from the whole clips, and from their prefixes."""
        decoder = run.network.decoder
        encoding = run.encoding
        text = run.batch.text
        source = decoder.project(encoding.memory, encoding.layout)
        prefixes = random_prefixes(encoding, text.layout, self.training, run.draws)
        device = text.layout.device
        gpus = [device] if device.type == "cuda" else []
        # With the same dropout in both, they differ only by what they have seen.
        with torch.random.fork_rng(gpus):
            whole = decoder(text.previous, text.layout, source, Sight.whole(encoding.layout))
        return whole, decoder(text.previous, text.layout, source, prefixes)


def random_prefixes(
    encoding: Encoding, text: Layout, training: bool, drawn: dict[str, Tensor] | None = None
) -> Sight:
    """Each token sees the share `start + slope · (its place in the sentence)` of the segments.

    For each clip, start is drawn from -0.1 to 0.6 and slope from 0.4 to 1.4. Validation takes the
    middle of both. Calls that are given the same `drawn` use the first one's draws.
    """
    assert encoding.segments is not None
    if training:
        draws = torch.rand(2, text.batch, 1, device=text.device)
    else:
        draws = torch.full((2, 1, 1), 0.5, device=text.device)
    if drawn is not None:
        draws = drawn.setdefault("prefixes", draws)
    start = 0.7 * draws[0] - 0.1
    slope = draws[1] + 0.4
    tokens = torch.arange(text.longest, device=text.device)
    shares = start + slope * tokens / text.sizes
    counts = (shares * encoding.segment_counts()).ceil().clamp_min(1).long()
    return Sight(steps_before(encoding.segments, encoding.layout, counts))
