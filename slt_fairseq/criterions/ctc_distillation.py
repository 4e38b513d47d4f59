"""SimulSLT's loss (section 3.7 of its paper)."""

from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq.criterions import register_criterion
from torch import Tensor

from slt_fairseq.common.errors import exit_on_bad_input
from slt_fairseq.common.options import option, require_at_least, require_choice
from slt_fairseq.criterions.base import (
    Pass,
    SignCriterion,
    SignCriterionConfig,
    Term,
    log_ratio,
    summed,
    with_zero_gradient,
)
from slt_fairseq.nn import losses
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork


@dataclass
class CtcDistillationConfig(SignCriterionConfig):
    boundary_weight: float = option(1.0, "weight of the boundary predictor's loss")
    teacher: Optional[str] = option(None, "checkpoint of an offline model with the same vocabulary")
    distill: str = option(
        "token", "token: the teacher's distributions; sequence: its beam output; both"
    )
    distill_weight: float = option(0.4, "weight of distillation, with a teacher")
    translation_weight: float = option(
        0.6, "weight of translation, with a teacher; without one it is 1"
    )
    distill_temperature: float = option(1.0, "τ of token-level distillation")


@register_criterion("ctc_distillation", dataclass=CtcDistillationConfig)
class CtcDistillation(SignCriterion):
    """Adds the boundary predictor's loss and distillation to the shared terms."""

    @exit_on_bad_input()
    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(cfg, task)
        require_choice(cfg, "distill", ("token", "sequence", "both"))
        require_at_least(cfg, 0.01, "distill_temperature")
        self.boundary_weight = cfg.boundary_weight
        self.temperature = cfg.distill_temperature
        self.distill_weight = cfg.distill_weight
        self.translation_weight = cfg.translation_weight
        self.by_token = cfg.distill != "sequence"
        if cfg.teacher and task.is_training:
            # The task holds it, since fairseq saves a criterion's submodules.
            task.load_teacher(cfg.teacher, translates=cfg.distill != "token")

    def check_fits(self, network: Network) -> None:
        if getattr(network, "change_head", None) is not None:
            super().check_fits(network)

    def terms(self, run: Pass) -> dict[str, Term]:
        terms = super().terms(run)
        if run.encoding.weights is not None:
            boundary = self._boundary(run, run.encoding.weights)
            terms["boundary"] = Term(self.boundary_weight, boundary)
        return terms

    def _boundary(self, run: Pass, weights: Tensor) -> Tensor:
        """L_if: the quantity loss, and the auxiliary decoder's cross-entropy."""
        assert isinstance(run.network, SimultaneousNetwork)
        decoder = run.network.gloss_decoder
        glosses = run.batch.glosses
        if not self.training:
            self._count_segment_errors(run)
        loss = losses.quantity(weights, glosses.layout)
        if decoder is None:
            return loss
        if not glosses.layout.rows:
            return with_zero_gradient(loss, decoder)
        logits = decoder(run.encoding, glosses.layout)
        return loss + losses.smoothed_cross_entropy(logits, glosses.symbols, 0.0)

    def _count_segment_errors(self, run: Pass) -> None:
        counts = run.batch.glosses.layout.sizes
        glossed = counts > 0
        errors = (run.encoding.segment_counts() - counts).abs()
        run.counts["segment_errors"] = int(errors[glossed].sum())
        run.counts["glossed"] = int(glossed.sum())

    @property
    def has_teacher(self) -> bool:
        """Validation leaves it out, so that its loss does not need a teacher at hand."""
        return self.training and self.task.teacher is not None

    def translation_terms(self, run: Pass) -> dict[str, Term]:
        if not self.has_teacher:
            return super().translation_terms(run)
        translation = self.cross_entropy(run.logits, run.batch.text)
        return {
            "translation": Term(self.translation_weight, translation),
            "distill": Term(self.distill_weight, self._distillation(run)),
        }

    @torch.no_grad()
    def teacher_logits(self, run: Pass) -> Tensor:
        batch = run.batch
        teacher = self.task.teacher
        if teacher.decoder.output.weight.device != batch.frames.device:
            teacher.to(batch.frames.device)
        encoding = teacher.encode(batch.frames, batch.layout)
        return teacher.logits(encoding, batch.text.previous, batch.text.layout)

    def _distillation(self, run: Pass) -> Tensor:
        """The mean of the forms in use (SimulSLT, section 3.6)."""
        forms = []
        if self.by_token:
            target = self.teacher_logits(run)
            forms.append(losses.distillation(run.logits, target, self.temperature))
        text = run.batch.teacher_text
        if text is not None:
            logits = run.network.logits(run.encoding, text.previous, text.layout)
            forms.append(self.cross_entropy(logits, text))
        return torch.stack(forms).mean()

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        super().reduce_metrics(logging_outputs)
        totals = summed(logging_outputs)
        if "glossed" in totals:
            log_ratio("segment_error", totals["segment_errors"], totals["glossed"])
