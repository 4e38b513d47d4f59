"""SimulEval's scorers, with its faults for a new source type put right."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from simuleval.evaluator.scorers.latency_scorer import LATENCY_SCORERS_DICT, LatencyScorer
from simuleval.evaluator.scorers.quality_scorer import (
    QualityScorer,
    SacreBLEUScorer,
    register_quality_scorer,
)

from slt_fairseq.metrics import quality

LATENCIES = ("LAAL", "AL", "AP", "DAL")


def set_default_metrics(parser: ArgumentParser) -> None:
    """ATD is defined only for text and speech, and the papers' BLEU has no 13a tokeniser."""
    parser.set_defaults(
        latency_metrics=list(LATENCIES),
        quality_metrics=["BLEU", "WER", "EMPTY"],
        sacrebleu_tokenizer=None,
    )


class _Corrected(LatencyScorer):
    name: str

    @classmethod
    def from_args(cls, args: Namespace) -> "_Corrected":
        """Build the plain column, which SimulEval's own overwrites under --computation-aware."""
        return cls(computation_aware=False, use_ref_len=not args.no_use_ref_len)

    @property
    def metric_name(self) -> str:
        return self.name + ("_CA" if self.computation_aware else "")

    def __call__(self, instances: Mapping[int, Any]) -> float:
        for instance in instances.values():
            instance.latency_unit = getattr(instance, "unit", instance.latency_unit)
        has_output = any(instance.delays for instance in instances.values())
        if self.name not in LATENCIES or not has_output:
            return math.nan
        return float(super().__call__(instances))


for _name in (*LATENCIES, "ATD"):
    _bases = (_Corrected, LATENCY_SCORERS_DICT[_name])
    LATENCY_SCORERS_DICT[_name] = type(f"Sign{_name}", _bases, {"name": _name})


def latencies(
    delays: Sequence[Sequence[float]], durations: Sequence[float], lengths: Sequence[int]
) -> dict[str, float]:
    """SimulEval's figures, from each clip's word times, duration and reference length.

    Empty outputs are left out.
    """
    clips = [
        SimpleNamespace(delays=times, source_length=duration, reference="", reference_length=length)
        for times, duration, length in zip(delays, durations, lengths)
        if times
    ]
    if not clips:
        return dict.fromkeys(LATENCIES, math.nan)
    means = {}
    for name in LATENCIES:
        scorer = LATENCY_SCORERS_DICT[name]()
        means[name] = sum(map(scorer.compute, clips)) / len(clips)
    return means


def _score(instances: Mapping[int, Any], key: str) -> float:
    references = [instance.reference for instance in instances.values()]
    hypotheses = [instance.prediction for instance in instances.values()]
    return quality.quick_scores(hypotheses, references)[key]


@register_quality_scorer("BLEU")
class PapersBLEU(SacreBLEUScorer):
    """BLEU-4 as the papers report it, unless --sacrebleu-tokenizer asks for another."""

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        SacreBLEUScorer.add_args(parser)
        set_default_metrics(parser)  # --score-only never loads the agent

    def __call__(self, instances: Mapping[int, Any]) -> float:
        if self.tokenizer:
            return float(super().__call__(instances))
        return _score(instances, "bleu4")


class _Plain(QualityScorer):
    @classmethod
    def from_args(cls, args: Namespace) -> "_Plain":
        return cls()


@register_quality_scorer("WER")
class WordErrorRate(_Plain):
    def __call__(self, instances: Mapping[int, Any]) -> float:
        return _score(instances, "wer")


@register_quality_scorer("EMPTY")
class EmptyOutputs(_Plain):
    """How many clips the latency figures leave out."""

    def __call__(self, instances: Mapping[int, Any]) -> int:
        return sum(not instance.delays for instance in instances.values())
