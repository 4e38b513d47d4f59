"""`slt endless`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import add_reading_arguments
from slt_fairseq.features.reader import ReadOptions
from slt_fairseq.sentences.teaching import teach_sentences
from slt_fairseq.sentences.training import UPDATES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "checkpoint",
        type=Path,
        help="gets the sentence finder; its translations of cut clips stay as they are",
    )
    add(
        "--prepared",
        type=Path,
        required=True,
        metavar="DIR",
        help="the prepared folder whose training clips the finder learns from",
    )
    add(
        "--rest",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="recordings of signers who are not signing, to learn from as well",
    )
    add("--updates", type=int, help=f"how long the finder trains (default: {UPDATES})")
    add("--seed", type=int, default=1, help="seed of the training's random choices (default: 1)")
    add_reading_arguments(parser)
    parser.epilog = "example: slt endless model/checkpoint_best.pt --prepared data"


def run(args: Namespace) -> None:
    reading = ReadOptions.of(args)
    teach_sentences(args.checkpoint, args.prepared, args.rest, args.updates, args.seed, reading)
    print(f"{args.checkpoint} can now split uncut recordings into sentences.")
