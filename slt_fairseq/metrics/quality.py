"""The papers' BLEU and ROUGE-L, word error rate, and sacreBLEU's standard scores. All are on a 0–100 scale."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq, Levenshtein
from sacrebleu.metrics import BLEU, CHRF

from slt_fairseq.common.errors import InputError
from slt_fairseq.text.scripts import is_unspaced

ORDERS = (1, 2, 3, 4)
ROUGE_BETA = 1.2
TITLES = {
    **{f"bleu{order}": f"BLEU-{order}" for order in ORDERS},
    "rouge_l": "ROUGE-L",
    "chrf": "chrF++",
    "sacrebleu": "sacreBLEU",
    "wer": "WER",
}


def unit_of(references: Sequence[str]) -> str:
    return "char" if is_unspaced(references) else "word"


def units(text: str, unit: str) -> list[str]:
    words = unicodedata.normalize("NFC", text).lower().split()
    return list("".join(words)) if unit == "char" else words


def papers_bleu(order: int = 4) -> BLEU:
    """For text that has been through `units`."""
    return BLEU(tokenize="none", smooth_method="none", max_ngram_order=order, force=True)


def standard_metrics(unit: str) -> tuple[BLEU, CHRF]:
    return BLEU(tokenize="zh" if unit == "char" else "13a", force=True), CHRF(word_order=2)


def rouge_l(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    """One sentence's F score as COCO captions defines it, from 0 to 1."""
    common = LCSseq.similarity(hypothesis, reference)
    return (
        (1 + ROUGE_BETA**2) * common / (len(hypothesis) + ROUGE_BETA**2 * len(reference))
        if common
        else 0.0
    )


def tally(hypotheses: Sequence[str], references: Sequence[str], unit: str) -> dict[str, float]:
    """Counts that can be added up over batches and processes, for `from_tally`."""
    pairs = [
        (units(hypothesis, unit), units(reference, unit))
        for hypothesis, reference in zip(hypotheses, references)
    ]
    bleu = papers_bleu().corpus_score(
        [" ".join(h) for h, _ in pairs], [[" ".join(r) for _, r in pairs]]
    )
    return {
        **{f"matches{order}": bleu.counts[order - 1] for order in ORDERS},
        **{f"ngrams{order}": bleu.totals[order - 1] for order in ORDERS},
        "written": bleu.sys_len,
        "expected": bleu.ref_len,
        "rouge": sum(rouge_l(*pair) for pair in pairs),
        "edits": sum(Levenshtein.distance(*pair) for pair in pairs),
        "sentences": len(pairs),
    }


def from_tally(counts: Mapping[str, float]) -> dict[str, float]:
    matches, ngrams = (
        [round(counts[f"{name}{order}"]) for order in ORDERS] for name in ("matches", "ngrams")
    )
    lengths = round(counts["written"]), round(counts["expected"])
    return {
        **{
            f"bleu{n}": BLEU.compute_bleu(
                matches[:n], ngrams[:n], *lengths, max_ngram_order=n
            ).score
            for n in ORDERS
        },
        "rouge_l": 100 * counts["rouge"] / max(counts["sentences"], 1),
        "wer": 100 * counts["edits"] / max(counts["expected"], 1),
    }


@dataclass(frozen=True)
class Report:
    scores: dict[str, float]  # by the keys of TITLES
    signatures: dict[str, str]
    unit: str
    sentences: int
    empty: int

    def to_plain(self) -> dict[str, object]:
        details = {
            "signatures": self.signatures,
            "unit": self.unit,
            "sentences": self.sentences,
            "empty": self.empty,
        }
        return {**self.scores, **details}

    def line(self) -> str:
        return ", ".join(f"{title} = {self.scores[key]:.2f}" for key, title in TITLES.items())


def score(hypotheses: Sequence[str], references: Sequence[str], unit: str | None = None) -> Report:
    if len(hypotheses) != len(references) or not references:
        raise InputError(
            f"there are {len(hypotheses)} hypotheses for {len(references)} references."
        )
    unit = unit or unit_of(references)
    scores = from_tally(tally(hypotheses, references, unit))
    signatures = {"bleu4": f"case:lc|tok:{'char' if unit == 'char' else 'none'}|smooth:none"}
    for key, metric in zip(("sacrebleu", "chrf"), standard_metrics(unit)):
        scores[key] = metric.corpus_score(hypotheses, [references]).score
        signatures[key] = str(metric.get_signature())
    empty = sum(not hypothesis.strip() for hypothesis in hypotheses)
    return Report({key: scores[key] for key in TITLES}, signatures, unit, len(references), empty)


def score_groups(
    hypotheses: Sequence[str], references: Sequence[str], labels: Sequence[str], unit: str
) -> dict[str, Report]:
    """Score the sentences of each label apart."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for label, *pair in zip(labels, hypotheses, references):
        groups.setdefault(label.strip(), []).append((pair[0], pair[1]))
    return {
        label: score([h for h, _ in pairs], [r for _, r in pairs], unit)
        for label, pairs in sorted(groups.items())
    }
