"""The loss of a recogniser, which learns glosses and no text."""

from dataclasses import dataclass
from typing import Optional

from fairseq.criterions import register_criterion

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import option
from slt_fairseq.criterions.base import (
    Pass,
    SignCriterion,
    SignCriterionConfig,
    Term,
    with_zero_gradient,
)
from slt_fairseq.nn.network import Network

NAME = "gloss_ctc"


@dataclass
class GlossCtcConfig(SignCriterionConfig):
    kt_weight: Optional[float] = option(0.0, "weight of knowledge transfer")


@register_criterion(NAME, dataclass=GlossCtcConfig)
class GlossCtc(SignCriterion):
    """CTC on the glosses alone: Sign2Gloss in Camgöz et al., 2020. The decoder stays untrained."""

    def check_fits(self, network: Network) -> None:
        super().check_fits(network)
        if network.ctc is None or network.config.ctc_head != "auto":
            raise InputError(
                f"--criterion {NAME} needs a gloss head: "
                "a corpus with glosses, and --arch joint_slt or --ctc-head auto."
            )

    def translation_terms(self, run: Pass) -> dict[str, Term]:
        return {}

    def terms(self, run: Pass) -> dict[str, Term]:
        terms = super().terms(run)
        network = run.network
        assert network.ctc is not None
        if self.rdrop_weight:
            run.predictions.append(network.ctc(run.encoding.states))
        weight, total = terms["ctc"]
        return {**terms, "ctc": Term(weight, with_zero_gradient(total, network.decoder))}
