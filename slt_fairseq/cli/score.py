"""`slt score`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.metrics import quality
from slt_fairseq.reports import tables

if TYPE_CHECKING:
    from slt_fairseq.metrics.significance import Estimate


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--hyp",
        type=Path,
        nargs="+",
        required=True,
        metavar="FILE",
        help="several are tested against the first",
    )
    add("--ref", type=Path, required=True, metavar="FILE")
    add("--unit", choices=("word", "char"), help="default: char for text without spaces")
    add(
        "--by",
        type=Path,
        metavar="FILE",
        help="a label a line, such as the sign language: score each group too",
    )
    add("--samples", type=int, default=1000, help="bootstrap samples (default: 1000)")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument(
        "--format",
        choices=tables.FORMATS,
        help="a table with 95%% intervals (default for several systems)",
    )


def run(args: Namespace) -> None:
    references = read_lines(args.ref)
    if not any(map(str.strip, references)):
        raise InputError(f"{args.ref} has no text.")
    if not 10 <= args.samples <= 100_000:
        raise InputError(f"--samples must be from 10 to 100,000, not {args.samples}.")
    systems = [_read_parallel(path, args.ref, len(references)) for path in args.hyp]
    labels = _read_parallel(args.by, args.ref, len(references)) if args.by else []
    unit = args.unit or quality.unit_of(references)
    reports = [quality.score(system, references, unit) for system in systems]
    groups = [quality.score_groups(system, references, labels, unit) for system in systems]
    estimates = (
        _estimates(systems, references, unit, args.samples)
        if args.format or len(systems) > 1
        else None
    )
    if args.json:
        plain: list[dict[str, Any]] = [
            {"system": str(path), **report.to_plain()} for path, report in zip(args.hyp, reports)
        ]
        for number, system in enumerate(plain):
            system |= (
                {"groups": {label: part.to_plain() for label, part in groups[number].items()}}
                if labels
                else {}
            )
            system |= (
                {"bootstrap": {key: asdict(value) for key, value in estimates[number].items()}}
                if estimates
                else {}
            )
        print(json.dumps(plain if len(plain) > 1 else plain[0], indent=1))
        return
    form = args.format or "markdown"
    print(
        _comparison(args.hyp, estimates, form, reports[0])
        if estimates
        else _listing(args.hyp[0], reports[0])
    )
    if labels:
        parts = [
            (str(path), label, part)
            for path, group in zip(args.hyp, groups)
            for label, part in group.items()
        ]
        rows: list[list[tables.Cell]] = [
            [path, label, part.sentences, *part.scores.values()] for path, label, part in parts
        ]
        print(
            "\n"
            + tables.render(["system", "group", "sentences", *quality.TITLES.values()], rows, form)
        )


def _read_parallel(path: Path, reference: Path, expected: int) -> list[str]:
    lines = read_lines(path)
    if len(lines) != expected:
        raise InputError(
            f"{path} has {len(lines)} lines, but {reference} has {expected}. They must match line by line."
        )
    return lines


def _estimates(
    systems: list[list[str]], references: list[str], unit: str, samples: int
) -> list[dict[str, "Estimate"]]:
    from slt_fairseq.metrics.significance import compare

    return compare(systems, references, unit, samples)


def _listing(path: Path, report: quality.Report) -> str:
    lines = [f"{path}: {report.sentences} sentences, {report.empty} empty, scored by {report.unit}"]
    for key, title in quality.TITLES.items():
        lines.append(
            f"  {title:<10}{report.scores[key]:7.2f}  {report.signatures.get(key, '')}".rstrip()
        )
    return "\n".join(lines)


def _comparison(
    paths: Sequence[Path], estimates: list[dict[str, "Estimate"]], form: str, first: quality.Report
) -> str:
    titles = [quality.TITLES[key] for key in estimates[0]]
    rows: list[list[tables.Cell]] = [[str(path)] for path in paths]
    for row, system in zip(rows, estimates):
        for estimate in system.values():
            p = estimate.p_value
            text = f"{estimate.score:.2f} ± {estimate.margin:.2f}" + (
                "" if p is None else f" (p = {p:.3f})"
            )
            row.extend(
                [estimate.score, estimate.margin, "" if p is None else p]
                if form == "csv"
                else [text]
            )
    if form == "csv":
        return tables.render(
            ["system", *(title + end for title in titles for end in ("", " ±", " p"))], rows, form
        )
    notes = ["± is half the 95% interval; p is a paired bootstrap test against the first row."]
    notes += [f"{quality.TITLES[key]}: {signature}" for key, signature in first.signatures.items()]
    comment = "% " if form == "latex" else ""
    return "\n".join(
        [tables.render(["system", *titles], rows, form), "", *(comment + note for note in notes)]
    )
