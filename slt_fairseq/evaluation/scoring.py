"""Scoring files of translations, as `slt score` does."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines, read_text
from slt_fairseq.metrics.glosses import clean_phoenix
from slt_fairseq.metrics.quality import TITLES, Report, score_groups, score_systems

if TYPE_CHECKING:
    from slt_fairseq.metrics.significance import Spread

logger = logging.getLogger(__name__)

Location = str | PathLike[str]
CLEAN_UPS = {"phoenix": clean_phoenix}
WARNING_ENDING = ".warning"  # fairseq-generate writes test.warning if training saw test clips


@dataclass(frozen=True)
class Runs:
    """One system's scores over its seeds or folds."""

    reports: list[Report]  # one a run
    spreads: dict[str, "Spread"]  # by the keys of TITLES

    def to_plain(self) -> dict[str, Any]:
        spreads = {key: vars(spread) for key, spread in self.spreads.items()}
        return {**spreads, "runs": [report.to_plain() for report in self.reports]}


def score_files(
    hypotheses: Location | Sequence[Location],
    references: Location | Sequence[Location],
    *,
    unit: str | None = None,
    by: Location | None = None,
    clean: str | None = None,
    samples: int | None = None,
) -> list[Report]:
    """Score files that have a sentence a line. Returns a report for each file of hypotheses.

    unit: "word", "char" or "gloss"; by default the references' script decides.
    by: a file with a label a line, whose groups are scored too.
    clean: "phoenix" scores glosses after that corpus's usual clean-up.
    samples: adds bootstrap intervals, and a paired test of each system against the first.
    """
    reference_paths = as_paths(references)
    hypothesis_paths = as_paths(hypotheses)
    first = reference_paths[0]
    count = len(read_lines(first))
    reference_files = [_read_parallel(path, first, count) for path in reference_paths]
    for path, lines in zip(reference_paths, reference_files):
        if not any(map(str.strip, lines)):
            raise InputError(f"{path} has no text.")
    systems = [_read_parallel(path, first, count) for path in hypothesis_paths]
    labels = [] if by is None else _read_parallel(Path(by), first, count)
    if clean is not None:
        if unit not in (None, "gloss"):
            raise InputError(f"--clean is for glosses, so it does not go with --unit {unit}.")
        unit = "gloss"
        reference_files = [clean_up(lines, clean) for lines in reference_files]
        systems = [clean_up(lines, clean) for lines in systems]

    by_sentence = list(zip(*reference_files))
    blank = [line for line, texts in enumerate(by_sentence, 1) if not "".join(texts).strip()]
    if blank:
        logger.warning(
            f"{first}, line {blank[0]}: there is no reference, so every word there is an error "
            f"({len(blank)} of {count} lines)."
        )
    reports = []
    for path, system, report in zip(
        hypothesis_paths, systems, score_systems(systems, by_sentence, unit, samples)
    ):
        groups = score_groups(system, by_sentence, labels, unit)
        warning = _warning_beside(path) or _warning_beside(first)
        reports.append(replace(report, groups=groups, warning=warning))
    return reports


def score_runs(
    systems: Mapping[str, Sequence[Location]],
    references: Location | Sequence[Location] = (),
    *,
    fold_references: Sequence[Location] = (),
    unit: str | None = None,
    clean: str | None = None,
) -> dict[str, Runs]:
    """Compare systems over seeds or folds: the mean, the deviation and a paired t-test.

    systems: each name's files of hypotheses, one a run, in the same order for every name.
    references: shared by all runs, as for seeds. Folds give `fold_references`, one a run, instead.
    """
    from slt_fairseq.metrics.significance import spread_over_runs

    if bool(references) == bool(fold_references):
        raise InputError("give --ref for runs on the same sentences, or --fold-ref for folds.")
    count = _run_count(systems, fold_references)
    reports: dict[str, list[Report]] = {name: [] for name in systems}
    for run in range(count):
        own_references = fold_references[run] if fold_references else references
        files = [paths[run] for paths in systems.values()]
        for name, report in zip(
            systems, score_files(files, own_references, unit=unit, clean=clean)
        ):
            reports[name].append(report)

    baseline_name = next(iter(systems))
    results = {}
    for name, runs in reports.items():
        spreads = {}
        for key in TITLES:
            baseline = None if name == baseline_name else _column(reports[baseline_name], key)
            spreads[key] = spread_over_runs(_column(runs, key), baseline)
        results[name] = Runs(runs, spreads)
    return results


def clean_up(glosses: Sequence[str], name: str | None) -> list[str]:
    """Lines of glosses after one of CLEAN_UPS, or as they are."""
    if name is None:
        return list(glosses)
    if name not in CLEAN_UPS:
        raise InputError(f"there is no clean-up {name!r}, only {', '.join(CLEAN_UPS)}.")
    return [CLEAN_UPS[name](line) for line in glosses]


def plain_figures(figures: Mapping[str, float]) -> dict[str, float | None]:
    """For JSON, which has no NaN. A lag is NaN where no word was written."""
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def as_paths(locations: Location | Sequence[Location]) -> list[Path]:
    if isinstance(locations, str | PathLike):
        return [Path(locations)]
    if not locations:
        raise InputError("the list of files is empty.")
    return [Path(location) for location in locations]


def _read_parallel(path: Path, reference: Path, expected: int) -> list[str]:
    lines = read_lines(path)
    if len(lines) != expected:
        raise InputError(
            f"{path} has {len(lines)} lines, but {reference} has {expected}. "
            "They must match line by line."
        )
    return lines


def _warning_beside(path: Path) -> str | None:
    split = path.name.partition(".")[0]
    note = path.parent / (split + WARNING_ENDING)
    return read_text(note).strip() if note.is_file() else None


def _run_count(
    systems: Mapping[str, Sequence[Location]], fold_references: Sequence[Location]
) -> int:
    counts = {name: len(paths) for name, paths in systems.items()}
    if fold_references:
        counts["--fold-ref"] = len(fold_references)
    if not systems or len(set(counts.values())) > 1 or min(counts.values()) < 2:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise InputError(
            f"runs are paired, so all need the same number of files, at least 2: {found}."
        )
    return max(counts.values())


def _column(reports: Sequence[Report], key: str) -> list[float]:
    return [report.scores[key] for report in reports]
