"""`slt extract`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict
from pathlib import Path

from slt_fairseq.common.arguments import add_extraction_arguments, add_user_dir_argument
from slt_fairseq.features.extraction import extract
from slt_fairseq.features.options import ExtractOptions


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="videos, poses or folders of frames")
    add("--out", type=Path, required=True, metavar="DIR", help="gets NAME.npy for each, and a note")
    add("--root", type=Path, metavar="DIR", help="keep the files' folders below this one")
    add(
        "--shard",
        type=shard,
        metavar="I/N",
        help="do only the I-th of N shares; give all N commands the same files and --out",
    )
    add_extraction_arguments(parser)
    add_user_dir_argument(parser)
    parser.epilog = "example: slt extract recordings/*.mp4 --out features"


def shard(text: str) -> tuple[int, int]:
    number, _, shards = text.partition("/")
    if not (number.isdecimal() and shards.isdecimal()):
        raise ArgumentTypeError(f"give I/N, such as 3/20, not {text}")
    return int(number), int(shards)


def run(args: Namespace) -> None:
    options = asdict(ExtractOptions.of(args))
    report = extract(args.files, args.out, root=args.root, shard=args.shard, **options)
    for error in report.errors:
        print(f"error: {error}", file=sys.stderr)
    print(report, *report.remarks, sep="\n")
    if report.errors:
        raise SystemExit(1)
