"""GASLT's and Joint-SLT's loss."""

from fairseq.criterions import register_criterion

from slt_fairseq.criterions.base import SignCriterion, SignCriterionConfig


@register_criterion("label_smoothed_kt", dataclass=SignCriterionConfig)
class LabelSmoothedKT(SignCriterion):
    """Translation, knowledge transfer, and CTC when the model has that head."""
