"""SimulSLT's loss."""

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
        self.boundary_weight, self.temperature = cfg.boundary_weight, cfg.distill_temperature
        self.distill_weight, self.translation_weight = cfg.distill_weight, cfg.translation_weight
        self.by_token = cfg.distill != "sequence"
        if (
            cfg.teacher and task.is_training
        ):  # the task holds it, since fairseq saves a criterion's submodules
            task.load_teacher(cfg.teacher, translates=cfg.distill != "token")

    def check_fits(self, network: Network) -> None:
        if getattr(network, "change_head", None) is not None:
            super().check_fits(network)

    def terms(self, run: Pass) -> dict[str, Term]:
        terms = super().terms(run)
        if run.encoding.weights is not None:
            terms["boundary"] = Term(
                self.boundary_weight, self._boundary(run, run.encoding.weights)
            )
        return terms

    def _boundary(self, run: Pass, weights: Tensor) -> Tensor:
        network, glosses = run.network, run.batch.glosses
        assert isinstance(network, SimultaneousNetwork)
        counts = glosses.layout.sizes[:, 0]
        loss = ((weights.sum(1) - counts).square() * (counts > 0)).sum()
        if network.gloss_decoder is not None and glosses.layout.rows:
            logits = network.gloss_decoder(run.encoding, glosses.layout)
            loss = loss + losses.smoothed_cross_entropy(logits, glosses.symbols, 0.0)
        elif (
            network.gloss_decoder is not None
        ):  # distributed training wants a gradient for every weight
            loss = loss + 0 * sum(weight.sum() for weight in network.gloss_decoder.parameters())
        if not self.training:
            segments = run.encoding.segment_counts()[:, 0]
            run.counts["segment_errors"] = int(((segments - counts).abs() * (counts > 0)).sum())
            run.counts["glossed"] = int((counts > 0).sum())
        return loss

    @property
    def has_teacher(self) -> bool:
        """Validation leaves it out, so that its loss does not depend on a teacher being at hand."""
        return self.training and self.task.teacher is not None

    def translation_terms(self, run: Pass) -> dict[str, Term]:
        if not self.has_teacher:
            return super().translation_terms(run)
        return {
            "translation": Term(
                self.translation_weight, self.cross_entropy(run.logits, run.batch.text)
            ),
            "distill": Term(self.distill_weight, self._distillation(run)),
        }

    @torch.no_grad()
    def teacher_logits(self, run: Pass) -> Tensor:
        batch, teacher = run.batch, self.task.teacher
        if teacher.decoder.output.weight.device != batch.frames.device:
            teacher.to(batch.frames.device)
        return teacher.logits(
            teacher.encode(batch.frames, batch.layout), batch.text.previous, batch.text.layout
        )

    def _distillation(self, run: Pass) -> Tensor:
        """The mean of the forms in use."""
        batch = run.batch
        forms = (
            [losses.distillation(run.logits, self.teacher_logits(run), self.temperature)]
            if self.by_token
            else []
        )
        if (text := batch.teacher_text) is not None:
            forms.append(
                self.cross_entropy(
                    run.network.logits(run.encoding, text.previous, text.layout), text
                )
            )
        return torch.stack(forms).mean()

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        super().reduce_metrics(logging_outputs)
        if "glossed" in (totals := summed(logging_outputs)):
            log_ratio("segment_error", totals["segment_errors"], totals["glossed"])
