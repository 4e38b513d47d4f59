"""`slt score`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.errors import InputError
from slt_fairseq.files import read_lines
from slt_fairseq.metrics import quality


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hyp", type=Path, nargs="+", required=True, metavar="FILE", help="one translation a line")
    parser.add_argument("--ref", type=Path, required=True, metavar="FILE")
    parser.add_argument("--unit", choices=("word", "char"), help="default: char for text without spaces")
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> None:
    references = read_lines(args.ref)
    if not any(map(str.strip, references)):
        raise InputError(f"{args.ref} has no text.")
    reports = [quality.score(_read_system(path, args.ref, len(references)), references, args.unit) for path in args.hyp]
    if args.json:
        plain = [{"system": str(path), **report.to_plain()} for path, report in zip(args.hyp, reports)]
        print(json.dumps(plain if len(plain) > 1 else plain[0], indent=1))
        return
    for path, report in zip(args.hyp, reports):
        print(f"{path}: {report.sentences} sentences, {report.empty} empty, scored by {report.unit}")
        for key, title in quality.TITLES.items():
            print(f"  {title:<10}{report.scores[key]:7.2f}  {report.signatures.get(key, '')}".rstrip())


def _read_system(path: Path, reference: Path, expected: int) -> list[str]:
    lines = read_lines(path)
    if len(lines) != expected:
        raise InputError(f"{path} has {len(lines)} lines, but {reference} has {expected}. They must match line by line.")
    return lines
