"""Scores as text for a terminal or a paper. `form` is one of `tables.FORMATS`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from slt_fairseq.metrics.counts import EDITS
from slt_fairseq.metrics.quality import TITLES, Report
from slt_fairseq.reports import tables
from slt_fairseq.reports.tables import Cell

if TYPE_CHECKING:
    from slt_fairseq.metrics.significance import Spread

_Figure = tuple[float, float, float | None]  # a value, its ± and its p
_UNIT_NAMES = {"mixed": "word or char, as each reference's script needs"}


def lags_line(lags: Mapping[str, float]) -> str:
    """Such as "LAAL = 1520 ms, AP = 0.71"."""
    if any(map(math.isnan, lags.values())):
        return "No word was written, so there is no lag."
    parts = []
    for name, lag in lags.items():
        parts.append(f"AP = {lag:.2f}" if name == "AP" else f"{name} = {lag:.0f} ms")
    return ", ".join(parts)


def listing(name: str, report: Report) -> str:
    """One system's scores, a line each."""
    unit = _UNIT_NAMES.get(report.unit, report.unit)
    lines = [f"{name}: {report.sentences} sentences, {report.empty} empty, scored by {unit}"]
    notes = {**report.signatures, "wer": _edits(report)}
    for key in _shown(TITLES, report):
        line = f"  {TITLES[key]:<10}{report.scores[key]:7.2f}  {notes.get(key, '')}"
        lines.append(line.rstrip())
    return "\n".join(lines)


def group_table(
    titles: Sequence[str], groups: Sequence[tuple[Sequence[str], Report]], form: str
) -> str:
    """A row for each group: its names, under `titles`, then its scores."""
    return tables.render(*group_rows(titles, groups), form)


def group_rows(
    titles: Sequence[str], groups: Sequence[tuple[Sequence[str], Report]]
) -> tuple[list[str], list[list[Cell]]]:
    """The header and the rows of `group_table`. Units are shown where they differ."""
    first = groups[0][1]
    keys = _shown(TITLES, first)
    edits = EDITS if first.unit == "gloss" else ()
    shows_unit = any(report.unit != first.unit for _, report in groups)
    header = [*titles, "sentences", *(TITLES[key] for key in keys), *edits]
    if shows_unit:
        header.append("unit")
    rows = []
    for names, report in groups:
        row: list[Cell] = [*names, report.sentences]
        row += [report.scores[key] for key in keys]
        row += [report.edits[kind] for kind in edits]
        if shows_unit:
            row.append(report.unit)
        rows.append(row)
    return header, rows


def bootstrap_table(names: Sequence[str], reports: Sequence[Report], form: str) -> str:
    """A row for each system, with intervals and a test against the first."""
    keys = _shown(reports[0].bootstrap, reports[0])
    rows = []
    for report in reports:
        estimates = [report.bootstrap[key] for key in keys]
        rows.append([(each.score, each.margin, each.p_value) for each in estimates])
    legend = "± is half the 95% interval; p is a paired bootstrap test against the first row."
    return _comparison(names, keys, rows, form, [legend, *_signatures(reports[0], keys)])


def runs_table(systems: Mapping[str, Mapping[str, "Spread"]], first: Report, form: str) -> str:
    """A row for each system, over its seeds or folds. `first` is any one run's report."""
    from slt_fairseq.metrics.significance import COMPARED

    keys = _shown(COMPARED, first)
    rows = []
    for system in systems.values():
        spreads = [system[key] for key in keys]
        rows.append([(each.mean, each.deviation, each.p_value) for each in spreads])
    legend = "Means ± standard deviations over runs; p is a paired t-test against the first row."
    return _comparison(list(systems), keys, rows, form, [legend, *_signatures(first, keys)])


def _shown(keys: Iterable[str], report: Report) -> list[str]:
    """Glosses are judged by their error rate alone."""
    return ["wer"] if report.unit == "gloss" else list(keys)


def _edits(report: Report) -> str:
    counts = ", ".join(f"{report.edits[kind]} {kind}" for kind in EDITS)
    return f"{counts}, of {report.edits['reference_length']}"


def _signatures(report: Report, keys: Sequence[str]) -> list[str]:
    return [f"{TITLES[key]}: {text}" for key, text in report.signatures.items() if key in keys]


def _comparison(
    names: Sequence[str],
    keys: Sequence[str],
    figures: Sequence[Sequence[_Figure]],
    form: str,
    notes: Sequence[str],
) -> str:
    endings = ("", " ±", " p") if form == "csv" else ("",)
    header = ["system"]
    for key in keys:
        header += [TITLES[key] + ending for ending in endings]
    rows = []
    for name, own_figures in zip(names, figures):
        row: list[Cell] = [name]
        for figure in own_figures:
            row += _cells(figure, form)
        rows.append(row)
    table = tables.render(header, rows, form)
    if form == "csv":
        return table
    comment = "% " if form == "latex" else ""
    return "\n".join([table, "", *(comment + note for note in notes)])


def _cells(figure: _Figure, form: str) -> list[Cell]:
    value, margin, p_value = figure
    if form == "csv":
        return [value, margin, "" if p_value is None else p_value]
    text = f"{value:.2f} ± {margin:.2f}"
    if p_value is not None:
        text += f" (p = {p_value:.3f})"
    return [text]
