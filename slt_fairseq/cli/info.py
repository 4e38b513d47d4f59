"""`slt info`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import add_user_dir_argument
from slt_fairseq.sharing.describing import describe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a checkpoint, a Hub name or a prepared folder")
    add_user_dir_argument(parser)
    parser.epilog = "example: slt info model/model.pt"


def run(args: Namespace) -> None:
    print(describe(args.path))
