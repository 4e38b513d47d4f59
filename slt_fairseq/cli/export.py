"""`slt export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import add_user_dir_argument
from slt_fairseq.sharing.exporting import export_model


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, help="the model to hand on")
    add("--out", required=True, metavar="FILE", help="its card is written beside it")
    add("--overwrite", action="store_true", help="replace the file and the card")
    add_user_dir_argument(parser)
    parser.epilog = "example: slt export model/model.pt --out shared/model.pt"


def run(args: Namespace) -> None:
    card = export_model(args.checkpoint, args.out, args.overwrite)
    print(f"Wrote {args.out}. Before you share it, read and complete {card}.")
