"""What every score is made of: counts for each sentence, which can be added up in any selection.

Only the counts are kept, about 400 bytes a sentence, so memory does not depend on the text.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import LCSseq, Levenshtein
from sacrebleu.metrics import BLEU, CHRF

from slt_fairseq.metrics.units import composed, sentence_unit, standard_tokenizer, units

ORDERS = (1, 2, 3, 4)
ROUGE_BETA = 1.2
EDITS = ("substitutions", "deletions", "insertions")
_BLEU_COLUMNS = (  # in sacreBLEU's order
    "written",
    "expected",
    *(f"matches{order}" for order in ORDERS),
    *(f"ngrams{order}" for order in ORDERS),
)
PAPERS_COLUMNS = (*_BLEU_COLUMNS, "rouge", *EDITS, "reference_length", "sentences")
_CHRF_WIDTH = 3 * (6 + 2)  # three counts for each order of characters and of words
_STANDARD_BLEU = slice(len(PAPERS_COLUMNS), len(PAPERS_COLUMNS) + len(_BLEU_COLUMNS))
_CHRF = slice(_STANDARD_BLEU.stop, _STANDARD_BLEU.stop + _CHRF_WIDTH)
WIDTH = _CHRF.stop

_PAPERS_BLEU = BLEU(tokenize="none", smooth_method="none", force=True)
_SMOOTHED_BLEU = BLEU(tokenize="none", force=True)
_CHRF_PLUS_PLUS = CHRF(word_order=2)


def rouge_l(hypothesis: Sequence[str], *references: Sequence[str]) -> float:
    """One sentence's F score from 0 to 1, as COCO captions defines it.

    With several references, the best precision goes with the best recall.
    """
    precision = 0.0
    recall = 0.0
    for reference in references:
        common = LCSseq.similarity(hypothesis, reference)
        if common:
            precision = max(precision, common / len(hypothesis))
            recall = max(recall, common / len(reference))
    if not precision:
        return 0.0
    return (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision)


def papers_counts(
    hypotheses: Sequence[str], references: Sequence[str], unit: str
) -> list[list[float]]:
    """PAPERS_COLUMNS for each of several translations of one sentence."""
    unit = sentence_unit(references[0], unit)
    expected = [units(reference, unit) for reference in references]
    written = [units(hypothesis, unit) for hypothesis in hypotheses]
    rows = _sacrebleu_counts(
        _PAPERS_BLEU,
        [" ".join(words) for words in written],
        [" ".join(words) for words in expected],
    )
    for row, words in zip(rows, written):
        row.append(rouge_l(words, *expected))
        row.extend(_edit_counts(words, expected))
        row.append(1)
    return rows


def papers_scores(totals: Sequence[float]) -> dict[str, float]:
    """BLEU-1 to BLEU-4, ROUGE-L and the word error rate, from summed PAPERS_COLUMNS."""
    counts = dict(zip(PAPERS_COLUMNS, totals))
    matches = [round(counts[f"matches{order}"]) for order in ORDERS]
    ngrams = [round(counts[f"ngrams{order}"]) for order in ORDERS]
    written = round(counts["written"])
    expected = round(counts["expected"])
    scores = {}
    for order in ORDERS:
        bleu = BLEU.compute_bleu(
            matches[:order], ngrams[:order], written, expected, max_ngram_order=order
        )
        scores[f"bleu{order}"] = bleu.score
    scores["rouge_l"] = 100 * counts["rouge"] / max(counts["sentences"], 1)
    edits = sum(counts[kind] for kind in EDITS)
    scores["wer"] = 100 * edits / max(counts["reference_length"], 1)
    return scores


def all_scores(totals: Sequence[float]) -> dict[str, float]:
    """The papers' scores, standard BLEU and chrF++, from the sums of all WIDTH columns."""
    scores = papers_scores(totals)
    bleu_totals = [round(total) for total in totals[_STANDARD_BLEU]]
    scores["sacrebleu"] = _SMOOTHED_BLEU._compute_score_from_stats(bleu_totals).score
    chrf_totals = [round(total) for total in totals[_CHRF]]
    scores["chrf"] = _CHRF_PLUS_PLUS._compute_score_from_stats(chrf_totals).score
    return scores


@dataclass(frozen=True)
class Counts:
    """One system's counts: a flat (sentences, WIDTH) table."""

    table: "array[float]"
    signatures: dict[str, str]

    def totals(self) -> list[float]:
        return [sum(self.table[column::WIDTH]) for column in range(WIDTH)]


def count_systems(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], unit: str
) -> list[Counts]:
    """Count each system's sentences. `references` holds each sentence's own references."""
    standard_bleus = _standard_bleus(references, unit)
    tables = [array("d") for _ in systems]
    for sentence_references, *hypotheses in zip(references, *systems):
        expected = [composed(reference) for reference in sentence_references]
        written = [composed(hypothesis) for hypothesis in hypotheses]
        standard_bleu = standard_bleus[sentence_unit(expected[0], unit)]
        for rows in (
            papers_counts(written, expected, unit),
            _sacrebleu_counts(standard_bleu, written, expected),
            _sacrebleu_counts(_CHRF_PLUS_PLUS, written, expected),
        ):
            for table, row in zip(tables, rows):
                table.extend(row)
    signatures = _signatures(list(standard_bleus.values()), references, unit)
    return [Counts(table, signatures) for table in tables]


def _sacrebleu_counts(
    metric: Any, hypotheses: Sequence[str], references: Sequence[str]
) -> list[list[float]]:
    """sacreBLEU's own counts for one sentence. Its corpus functions keep every n-gram in memory."""
    prepared = [metric._preprocess_segment(reference) for reference in references]
    expected = metric._extract_reference_info(prepared)
    return [
        metric._compute_segment_statistics(metric._preprocess_segment(hypothesis), expected)
        for hypothesis in hypotheses
    ]


def _edit_counts(hypothesis: list[str], references: list[list[str]]) -> list[int]:
    """EDITS and the reference's length, for the reference that takes the fewest edits."""
    closest = min(references, key=lambda reference: Levenshtein.distance(reference, hypothesis))
    kinds = Counter(kind for kind, *_ in Levenshtein.editops(closest, hypothesis).as_list())
    return [kinds["replace"], kinds["delete"], kinds["insert"], len(closest)]


def _standard_bleus(references: Sequence[Sequence[str]], unit: str) -> dict[str, BLEU]:
    """sacreBLEU with the right tokeniser, for each unit that occurs."""
    by_unit: dict[str, list[str]] = {}
    for first, *_ in references:
        by_unit.setdefault(sentence_unit(first, unit), []).append(first)
    return {
        name: BLEU(tokenize=standard_tokenizer(texts, name), force=True)
        for name, texts in by_unit.items()
    }


def _signatures(
    standard_bleus: list[BLEU], references: Sequence[Sequence[str]], unit: str
) -> dict[str, str]:
    sizes = set(map(len, references))
    bleu = BLEU(tokenize="none")
    bleu.tokenizer_signature = "+".join(sorted(each.tokenizer_signature for each in standard_bleus))
    chrf = CHRF(word_order=2)
    for metric in (bleu, chrf):
        metric.num_refs = max(sizes) if len(sizes) == 1 else -1  # sacreBLEU's mark for "varies"
    case = "mixed" if unit == "gloss" else "lc"
    tokenizer = {"char": "char", "mixed": "char+none"}.get(unit, "none")
    return {
        "bleu4": f"case:{case}|tok:{tokenizer}|smooth:none",
        "sacrebleu": str(bleu.get_signature()),
        "chrf": str(chrf.get_signature()),
    }
