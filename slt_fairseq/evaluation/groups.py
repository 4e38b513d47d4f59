"""Scores for the parts of a test set."""

from collections.abc import Sequence

from slt_fairseq.checkpoint.seen_sentences import were_seen
from slt_fairseq.data.prepared import Entry
from slt_fairseq.metrics.quality import Report, score_groups
from slt_fairseq.metrics.units import sentence_unit, unit_of, units

GROUP_TITLES = {
    "groups": "signer",  # under the key that `slt score --by` uses
    "languages": "sign language",
    "novelty": "sentence",
    "lengths": "reference length",
}
Groups = dict[str, dict[str, Report]]  # by the keys of GROUP_TITLES, then by label
_UNLABELLED = "not given"


def score_parts(
    texts: Sequence[str],
    references: Sequence[str],
    entries: Sequence[Entry],
    seen_sentences: str,
    unit: str | None = None,
) -> Groups:
    """By signer, by sign language, and seen or new, as far as each is known."""
    labellings = {
        "groups": [entry.signer for entry in entries],
        "languages": [entry.language for entry in entries],
    }
    if seen_sentences:
        seen = were_seen([entry.text for entry in entries], seen_sentences)
        labellings["novelty"] = ["seen" if was_seen else "new" for was_seen in seen]
    groups = {}
    for key, labels in labellings.items():
        if any(labels):
            labels = [label or _UNLABELLED for label in labels]
            groups[key] = score_groups(texts, references, labels, unit)
    return groups


def score_lengths(texts: Sequence[str], references: Sequence[str]) -> dict[str, Report]:
    """In about six ranges of the references' length, such as "6–10", shortest first."""
    unit = unit_of(references)
    lengths = [len(units(text, sentence_unit(text, unit))) for text in references]
    step = max(5, 5 * round(max(lengths) / 30))
    shortest = [(length - 1) // step * step + 1 for length in lengths]
    groups = score_groups(texts, references, list(map(str, shortest)))
    return {f"{low}–{low + step - 1}": groups[str(low)] for low in sorted(set(shortest))}


def plain_groups(groups: Groups) -> dict[str, dict[str, dict[str, object]]]:
    plain = {}
    for key, reports in groups.items():
        plain[key] = {label: report.to_plain() for label, report in reports.items()}
    return plain
