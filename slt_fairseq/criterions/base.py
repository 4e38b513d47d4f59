"""What all criteria share: translation, knowledge transfer and CTC, as named, weighted terms."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Optional

import numpy as np
import torch
from fairseq.criterions import FairseqCriterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.common.options import option, require_at_least, require_share
from slt_fairseq.data.batch import Batch, Symbols
from slt_fairseq.nn import losses
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.network import Encoding, Network
from slt_fairseq.text.symbols import BLANK


@dataclass
class SignCriterionConfig(FairseqDataclass):
    label_smoothing: float = option(0.4, "label smoothing of the translation loss")
    kt_weight: Optional[float] = option(
        None, "weight of knowledge transfer (default: 1 for GASLT, else 0)"
    )
    ctc_weight: float = option(10.0, "weight of CTC, if the model has that head")
    rdrop_weight: float = option(
        0.0, "R-Drop: run each batch twice, and give this weight to the predictions' divergence"
    )


class Term(NamedTuple):
    weight: float
    total: Tensor  # summed over the batch's clips; fairseq divides by their number


@dataclass(frozen=True)
class Pass:
    """One batch on its way through the network."""

    network: Network
    batch: Batch
    encoding: Encoding
    counts: dict[str, Any]  # anything added here is summed over batches, for `reduce_metrics`
    draws: dict[str, Tensor] = field(default_factory=dict)  # random, but alike in R-Drop's passes
    predictions: list[Tensor] = field(default_factory=list)  # what R-Drop compares, if not `logits`

    @classmethod
    def of(cls, network: Network, batch: Batch) -> "Pass":
        return cls(network, batch, network.encode(batch.frames, batch.layout, batch.waitk), {})

    @cached_property
    def logits(self) -> Tensor:
        """(tokens, vocabulary), under the batch's wait-k masks if it has any."""
        text = self.batch.text
        return self.network.logits(self.encoding, text.previous, text.layout)


class SignCriterion(FairseqCriterion):
    """Subclasses add to `terms`. Each term is logged as NAME_loss, in nats a clip."""

    @exit_on_bad_input()
    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(task)
        require_share(cfg, "label_smoothing")
        weights = [name for name in cfg if name.endswith("_weight")]
        require_at_least(cfg, 0, *weights)
        self.smoothing = cfg.label_smoothing
        self.ctc_weight = cfg.ctc_weight
        self.rdrop_weight = cfg.rdrop_weight
        self.kt_weight = task.model.kt_weight if cfg.kt_weight is None else cfg.kt_weight
        transfers = self.kt_weight > 0 and task.is_training
        if transfers and task.folder.split("dev").sentence_embeddings is None:
            raise InputError(
                f"knowledge transfer needs sentence embeddings, and {task.folder.path} has none. "
                f"Add them with `slt prepare teacher {task.folder.path}`, or pass --kt-weight 0."
            )

    def check_fits(self, network: Network) -> None:
        """Refuse a network with a part that this criterion would leave untrained."""
        if getattr(network, "change_head", None) is not None:
            raise InputError(
                "this model has a change head, which only --criterion prefix_distillation trains."
            )
        if getattr(network, "boundaries", None) is not None:
            raise InputError(
                "this model has a boundary predictor, "
                "which only --criterion ctc_distillation trains."
            )

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        loss, log = model(self._loss, Batch.of(sample))
        clips = sample["nsentences"]
        return loss, clips, {**log, "nsentences": clips, "ntokens": sample["ntokens"]}

    def _loss(self, network: Network, batch: Batch) -> tuple[Tensor, dict[str, Any]]:
        run = Pass.of(network, batch)
        terms = self.terms(run)
        if self.training and self.rdrop_weight:
            terms = self._with_rdrop(run, terms)
        weighted = [term.weight * term.total for term in terms.values()]
        loss = sum(weighted[1:], weighted[0])
        if self.training and "kt" not in terms:
            loss = with_zero_gradient(loss, network.pooling)
        log = {f"{name}_loss": term.total.detach() for name, term in terms.items()}
        return loss, {"loss": loss.detach(), **log, **run.counts}

    def _with_rdrop(self, run: Pass, terms: dict[str, Term]) -> dict[str, Term]:
        """The mean terms of this pass and another with other dropout, and their divergence."""
        again = replace(Pass.of(run.network, run.batch), draws=run.draws)
        means = {
            name: Term(term.weight, (terms[name].total + term.total) / 2)
            for name, term in self.terms(again).items()
        }
        pairs = zip(run.predictions or [run.logits], again.predictions or [again.logits])
        divergences = [losses.symmetric_divergence(*pair) for pair in pairs]
        return {**means, "rdrop": Term(self.rdrop_weight, torch.stack(divergences).mean())}

    def translation_terms(self, run: Pass) -> dict[str, Term]:
        return {"translation": Term(1.0, self.cross_entropy(run.logits, run.batch.text))}

    def terms(self, run: Pass) -> dict[str, Term]:
        terms = self.translation_terms(run)
        sentences = run.batch.sentence_embeddings
        if self.kt_weight and sentences is not None:
            clips = run.network.pooling(run.encoding.states, run.encoding.layout)
            mean = losses.knowledge_transfer(clips, sentences)
            terms["kt"] = Term(self.kt_weight, len(clips) * mean)
        if run.network.ctc is not None:
            logits = run.network.ctc(run.encoding.states)
            terms["ctc"] = Term(self.ctc_weight, self._ctc(run, logits))
        return terms

    def cross_entropy(self, logits: Tensor, text: Symbols) -> Tensor:
        return losses.smoothed_cross_entropy(logits, text.symbols, self.smoothing)

    def _ctc(self, run: Pass, logits: Tensor) -> Tensor:
        steps = run.encoding.layout
        if run.network.config.ctc_head == "text":
            labels, counts = _without_ends(run.batch.text)
        else:
            glosses = run.batch.glosses
            labels = glosses.symbols
            counts = glosses.layout
            if not self.training:
                run.counts["gloss_edits"] = _gloss_edits(logits, steps, glosses)
                run.counts["glosses"] = counts.rows
        run.counts["ctc_skipped"] = (~losses.can_spell(steps, labels, counts)).sum()
        return losses.ctc(logits, steps, labels, counts)

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        totals = summed(logging_outputs)
        for key, total in totals.items():
            if key.endswith("loss"):
                log_ratio(key, total, totals["nsentences"])
        if "ctc_skipped" in totals:
            metrics.log_scalar_sum("ctc_skipped", totals["ctc_skipped"], round=0)
        if "glosses" in totals:
            log_ratio("gloss_wer", 100 * totals["gloss_edits"], totals["glosses"])

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


def with_zero_gradient(loss: Tensor, unused: nn.Module) -> Tensor:
    """The same loss. Distributed training waits for a gradient of every weight, used or not."""
    for weight in unused.parameters():
        loss = loss + 0 * weight.flatten()[0]
    return loss


def _without_ends(text: Symbols) -> tuple[Tensor, Layout]:
    """The tokens and their layout, without each sentence's closing symbol."""
    shorter = Layout(text.layout.lengths - 1, text.layout.device)
    rows = np.arange(shorter.rows) + shorter.owners
    return text.symbols.index_select(0, on_device(rows, shorter.device)), shorter


def _gloss_edits(logits: Tensor, steps: Layout, glosses: Symbols) -> int:
    """The errors of the CTC head's best paths, over the clips that have glosses."""
    paths = logits.argmax(-1).split(steps.lengths.tolist())
    edits = 0
    for path, reference in zip(paths, glosses.sequences()):
        if reference:
            found = [gloss for gloss, _ in groupby(path.tolist()) if gloss != BLANK]
            edits += Levenshtein.distance(found, reference)
    return edits


def summed(logs: list[dict[str, Any]]) -> dict[str, Any]:
    totals = dict(logs[0])
    for log in logs[1:]:
        for key in totals:
            totals[key] = totals[key] + log[key]
    return totals


def log_ratio(key: str, total: Any, count: Any) -> None:
    if count:
        metrics.log_scalar(key, total / count, count, round=3)
