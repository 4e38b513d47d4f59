"""The papers' BLEU and ROUGE-L, the word error rate, and sacreBLEU's standard scores.

All are on a scale of 0 to 100.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.metrics.counts import (
    EDITS,
    ORDERS,
    PAPERS_COLUMNS,
    Counts,
    all_scores,
    count_systems,
    papers_counts,
    papers_scores,
)
from slt_fairseq.metrics.units import UNITS, composed, unit_of

if TYPE_CHECKING:
    from slt_fairseq.metrics.significance import Estimate

TITLES = {
    **{f"bleu{order}": f"BLEU-{order}" for order in ORDERS},
    "rouge_l": "ROUGE-L",
    "chrf": "chrF++",
    "sacrebleu": "sacreBLEU",
    "wer": "WER",
}
References = Sequence[str | Sequence[str]]  # for each sentence, its reference or a list of them


@dataclass(frozen=True)
class Report:
    """The scores of one system on one set of sentences."""

    scores: dict[str, float]  # by the keys of TITLES
    signatures: dict[str, str]
    unit: str
    sentences: int
    empty: int
    edits: dict[str, int]  # EDITS, and the reference_length that the word error rate divides by
    groups: dict[str, "Report"] = field(default_factory=dict)
    bootstrap: dict[str, "Estimate"] = field(default_factory=dict)
    warning: str | None = None  # why the scores cannot be trusted, as when training saw the clips

    def to_plain(self) -> dict[str, Any]:
        """What `slt score --json` prints."""
        plain: dict[str, Any] = {
            **self.scores,
            **self.edits,
            "signatures": self.signatures,
            "unit": self.unit,
            "sentences": self.sentences,
            "empty": self.empty,
        }
        if self.groups:
            plain["groups"] = {label: group.to_plain() for label, group in self.groups.items()}
        if self.bootstrap:
            plain["bootstrap"] = {key: vars(value) for key, value in self.bootstrap.items()}
        if self.warning:
            plain["warning"] = self.warning
        return plain

    def line(self) -> str:
        return scores_line(self.scores)


def scores_line(scores: Mapping[str, float]) -> str:
    """Such as "BLEU-4 = 21.30, WER = 54.10"."""
    parts = [f"{title} = {scores[key]:.2f}" for key, title in TITLES.items() if key in scores]
    return ", ".join(parts)


def score(hypotheses: Sequence[str], references: References, unit: str | None = None) -> Report:
    """Score translations. Without a `unit`, the references' script decides it."""
    [report] = score_systems([hypotheses], references, unit)
    return report


def score_systems(
    systems: Sequence[Sequence[str]],
    references: References,
    unit: str | None = None,
    samples: int | None = None,
) -> list[Report]:
    """Score several systems on the same sentences.

    With a number of bootstrap `samples`, each also gets intervals and a test against the first.
    """
    for hypotheses in systems:
        if isinstance(hypotheses, str) or isinstance(references, str):
            raise InputError("scores take lists of sentences. For one sentence, pass [sentence].")
        if len(hypotheses) != len(references) or not references:
            raise InputError(
                f"there are {len(hypotheses)} hypotheses for {len(references)} references."
            )
    by_sentence = [_as_list(reference) for reference in references]
    unit = unit or unit_of([first for first, *_ in by_sentence])
    if unit not in UNITS:
        raise InputError(f"the unit must be one of {', '.join(UNITS)}, not {unit!r}.")
    counts = count_systems(systems, by_sentence, unit)
    estimates: list[dict[str, Estimate]] = [{} for _ in systems]
    if samples is not None:
        from slt_fairseq.metrics.significance import bootstrap  # NumPy would slow every start

        estimates = bootstrap(counts, samples)
    return [_report(*system, unit) for system in zip(systems, counts, estimates)]


def score_groups(
    hypotheses: Sequence[str],
    references: References,
    labels: Sequence[str],
    unit: str | None = None,
) -> dict[str, Report]:
    """Score the sentences of each label as if they stood alone, so each group in its own unit."""
    members: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(composed(label.strip()), []).append(index)
    reports = {}
    for label, indices in sorted(members.items()):
        own_hypotheses = [hypotheses[index] for index in indices]
        own_references = [references[index] for index in indices]
        reports[label] = score(own_hypotheses, own_references, unit)
    return reports


def tally(hypotheses: Sequence[str], references: Sequence[str], unit: str) -> dict[str, float]:
    """Counts that can be added up over batches and processes, for `from_tally`."""
    totals = dict.fromkeys(PAPERS_COLUMNS, 0.0)
    for hypothesis, reference in zip(hypotheses, references):
        [row] = papers_counts([hypothesis], [reference], unit)
        for name, count in zip(PAPERS_COLUMNS, row):
            totals[name] += count
    return totals


def from_tally(counts: Mapping[str, float]) -> dict[str, float]:
    """The papers' scores and the word error rate."""
    return papers_scores([counts[name] for name in PAPERS_COLUMNS])


def quick_scores(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """The papers' scores and the word error rate, without the slower standard scores."""
    return from_tally(tally(hypotheses, references, unit_of(references)))


def _as_list(references: str | Sequence[str]) -> list[str]:
    """One sentence's references. An empty one beside others means that there are fewer."""
    if isinstance(references, str):
        return [references]
    written = [reference for reference in references if reference.strip()]
    return written or [""]


def _report(
    hypotheses: Sequence[str], counts: Counts, estimates: dict[str, "Estimate"], unit: str
) -> Report:
    totals = counts.totals()
    scores = all_scores(totals)
    named_totals = dict(zip(PAPERS_COLUMNS, totals))
    return Report(
        scores={key: scores[key] for key in TITLES},
        signatures=counts.signatures,
        unit=unit,
        sentences=len(hypotheses),
        empty=sum(not hypothesis.strip() for hypothesis in hypotheses),
        edits={name: round(named_totals[name]) for name in (*EDITS, "reference_length")},
        bootstrap=estimates,
    )
