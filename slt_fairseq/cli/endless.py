"""`slt endless`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.arguments import add_reading_arguments
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.sentences.training import train_finder


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "checkpoint",
        type=Path,
        help="gets the sentence finder; its translations of cut clips stay as they are",
    )
    add("--prepared", type=Path, required=True, metavar="DIR")
    add(
        "--rest",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="recordings of signers who are not signing",
    )
    add("--updates", type=int, default=1500)
    add("--seed", type=int, default=1)
    add_reading_arguments(parser)


def run(args: Namespace) -> None:
    checkpoint, folder = Checkpoint(args.checkpoint), PreparedFolder(args.prepared)
    corpus = checkpoint.spec.corpus
    with located(f"{args.checkpoint} does not fit {args.prepared}"):
        corpus.require_same_interface(folder.description)
    if args.updates < 10:
        raise InputError(f"--updates must be at least 10, not {args.updates}.")
    reader = ClipReader.of_model(
        corpus.features, ReadOptions(args.frame_encoder, args.source_fps, args.crop)
    )
    rests = [reader.read(path) for path in args.rest]
    finder = train_finder(
        folder.split("train"), corpus.features.frame_ms, rests, args.updates, args.seed
    )
    checkpoint.save(
        args.checkpoint, replace(checkpoint.spec, sentence_finder=dict(finder.state_dict()))
    )
    print(f"{args.checkpoint} can now split uncut recordings into sentences.")
