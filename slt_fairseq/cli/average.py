"""`slt average`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.checkpoint.averaging import NEWEST, average_checkpoints
from slt_fairseq.common.arguments import add_user_dir_argument


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "checkpoints",
        type=Path,
        nargs="+",
        metavar="CKPT",
        help=f"checkpoints of one training, or its folder, which stands for the {NEWEST} newest",
    )
    add("--out", required=True, metavar="FILE", help="the checkpoint to write")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
    add_user_dir_argument(parser)
    parser.epilog = "example: slt average checkpoints --out average.pt"


def run(args: Namespace) -> None:
    used = average_checkpoints(args.checkpoints, args.out, args.overwrite)
    print(f"Averaged {len(used)} checkpoints into {args.out}")
