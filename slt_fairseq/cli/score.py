"""`slt score`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.evaluation.scoring import CLEAN_UPS, score_files, score_runs
from slt_fairseq.metrics.quality import Report
from slt_fairseq.reports import scores, tables

_SAMPLES = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt score --hyp out/test.hyp --ref out/test.ref"
    files: dict = {"type": Path, "nargs": "+", "action": "extend", "metavar": "FILE", "default": []}
    systems = parser.add_mutually_exclusive_group(required=True)
    systems.add_argument(
        "--hyp", **files, help="translations, one a line; several are tested against the first"
    )
    systems.add_argument(
        "--runs",
        nargs="+",
        action="append",
        metavar=("NAME", "FILE"),
        help="a system's name, then its translations, a file a seed or fold; repeat to compare",
    )
    add = parser.add_argument
    add("--ref", **files, help="references, one a line; several files are several references")
    add("--fold-ref", **files, help="with --runs: the references of each fold, in the same order")
    unit = parser.add_mutually_exclusive_group()
    unit.add_argument(
        "--unit", choices=("word", "char"), help="default: char for text without spaces"
    )
    unit.add_argument(
        "--glosses",
        action="store_const",
        const="gloss",
        dest="unit",
        help="score glosses: the error rate, with substitutions, deletions and insertions",
    )
    add("--clean", choices=CLEAN_UPS, help="score glosses after this corpus's usual clean-up")
    add("--by", type=Path, metavar="FILE", help="a label a line: score each group too")
    add("--samples", type=int, help=f"bootstrap samples (default: {_SAMPLES})")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the figures as JSON")
    form.add_argument(
        "--format",
        choices=tables.FORMATS,
        help="a table with 95%% intervals (default for several systems: markdown)",
    )


def run(args: Namespace) -> None:
    if args.runs:
        _compare_runs(args)
    else:
        _score_systems(args)


def _score_systems(args: Namespace) -> None:
    if args.fold_ref or not args.ref:
        raise InputError("--hyp needs --ref. --fold-ref goes with --runs.")
    samples = args.samples
    if samples is None and (args.format or len(args.hyp) > 1):
        samples = _SAMPLES
    reports = score_files(
        args.hyp, args.ref, unit=args.unit, by=args.by, clean=args.clean, samples=samples
    )
    names = [str(path) for path in args.hyp]
    form = args.format or "markdown"
    _print_warnings(reports)
    if args.json:
        plain = [{"system": name, **report.to_plain()} for name, report in zip(names, reports)]
        print(json.dumps(plain if len(plain) > 1 else plain[0], indent=1))
        return
    if samples is None:
        print(scores.listing(names[0], reports[0]))
    else:
        print(scores.bootstrap_table(names, reports, form))
    groups = []
    for name, report in zip(names, reports):
        groups += [((name, label), group) for label, group in report.groups.items()]
    if groups:
        print("\n" + scores.group_table(("system", "group"), groups, form))


def _compare_runs(args: Namespace) -> None:
    if args.by or args.samples is not None:
        raise InputError("--by and --samples go with --hyp, not with --runs.")
    systems = {name: files for name, *files in args.runs}
    if len(systems) < len(args.runs):
        raise InputError("each --runs needs a name of its own.")
    for name in systems:
        if Path(name).is_file():
            raise InputError(f"--runs takes the system's name first, but {name} is a file.")
    results = score_runs(
        systems, args.ref, fold_references=args.fold_ref, unit=args.unit, clean=args.clean
    )
    reports = [report for runs in results.values() for report in runs.reports]
    _print_warnings(reports)
    if args.json:
        plain = [{"system": name, **runs.to_plain()} for name, runs in results.items()]
        print(json.dumps(plain, indent=1))
    else:
        spreads = {name: runs.spreads for name, runs in results.items()}
        print(scores.runs_table(spreads, reports[0], args.format or "markdown"))


def _print_warnings(reports: Iterable[Report]) -> None:
    for warning in dict.fromkeys(report.warning for report in reports):
        if warning:
            print(warning, file=sys.stderr)
