"""Confidence intervals and paired bootstrap tests, by sacreBLEU."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU
from sacrebleu.metrics.base import Metric, Score
from sacrebleu.significance import PairedTest

from slt_fairseq.metrics import quality

COMPARED = ("bleu4", "rouge_l", "chrf", "sacrebleu", "wer")


@dataclass(frozen=True)
class Estimate:
    score: float
    margin: float  # half the 95% interval
    p_value: float | None  # against the first system


def compare(
    systems: Sequence[Sequence[str]], references: Sequence[str], unit: str, samples: int
) -> list[dict[str, Estimate]]:
    """For each system, an estimate of each of COMPARED."""
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    raw: Sequence[Sequence[str]] = [*systems, references]
    tokenized: Sequence[Sequence[str]] = [
        [" ".join(quality.units(text, unit)) for text in texts] for texts in raw
    ]
    bleu, chrf = quality.standard_metrics(unit)
    metrics = {
        "bleu4": (quality.papers_bleu(), tokenized),
        "rouge_l": (_Ratio(lambda h, r: (quality.rouge_l(h, r), 1)), tokenized),
        "chrf": (chrf, raw),
        "sacrebleu": (bleu, raw),
        "wer": (_Ratio(lambda h, r: (Levenshtein.distance(h, r), len(r))), tokenized),
    }
    columns = {key: _test(metric, texts, samples) for key, (metric, texts) in metrics.items()}
    return [{key: column[row] for key, column in columns.items()} for row in range(len(systems))]


def _test(metric: Metric, texts: Sequence[Sequence[str]], samples: int) -> list[Estimate]:
    *systems, references = texts
    named = [(str(number), system) for number, system in enumerate(systems)]
    _, table = PairedTest(
        named, {"metric": metric}, [references], test_type="bs", n_samples=samples
    )()
    results: Any = next(column for title, column in table.items() if title != "System")
    # Equal systems never differ by more than they do now, which sacreBLEU reports as the smallest p it can.
    p_values = [
        None,
        *(
            1.0 if result.score == results[0].score else float(result.p_value)
            for result in results[1:]
        ),
    ]
    return [
        Estimate(float(result.score), float(result.ci), p) for result, p in zip(results, p_values)
    ]


class _Ratio(BLEU):
    """A metric that is one sum over sentences divided by another, in the form that sacreBLEU can resample."""

    def __init__(self, terms: Callable[[list[str], list[str]], tuple[float, float]]) -> None:
        super().__init__(tokenize="none", force=True)
        self._terms = terms

    def _extract_reference_info(self, refs: Sequence[str]) -> dict[str, Any]:
        return {"words": refs[0].split() if refs else []}

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict[str, Any]) -> list[Any]:
        return list(self._terms(hypothesis.split(), ref_kwargs["words"]))

    def _compute_score_from_stats(self, stats: list[Any]) -> Any:
        return Score("ratio", 100 * stats[0] / max(stats[1], 1))
