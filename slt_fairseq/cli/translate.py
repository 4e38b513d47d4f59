"""`slt translate`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_precision_argument,
    add_reading_arguments,
    add_splitting_arguments,
    add_user_dir_argument,
    decoding_options,
    reading_options,
)
from slt_fairseq.inference.formats import ENDINGS
from slt_fairseq.inference.transcripts import write_translations
from slt_fairseq.inference.translator import Translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt translate model/model.pt new.mp4 --out new.srt"
    add = parser.add_argument
    add("checkpoint", help="the model, or an ensemble such as a.pt:b.pt")
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="videos, poses, features or folders of frames; for a gloss model, lines of glosses",
    )
    add(
        "--out",
        help="a file, or a folder that gets a file for each input (default: standard output)",
    )
    add("--format", choices=list(ENDINGS), help="default: by the ending of --out, or else text")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add_splitting_arguments(parser, "if the recording is long")
    add("--nbest", type=int, default=1, metavar="N", help="list N alternatives a sentence, in JSON")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--glosses", action="store_true", help="write glosses in place of text")
    output.add_argument(
        "--then", metavar="CKPT", help="recognise glosses, then translate them with this model"
    )
    add("--device", help="cpu, cuda, cuda:1 and so on (default: the GPU if there is one)")
    add_precision_argument(parser)
    add_decoding_arguments(parser)
    add_reading_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    load = partial(Translator.load, device=args.device, precision=args.precision)
    translator = load(args.checkpoint, **reading_options(args))
    second_stage = load(args.then) if args.then else None
    results = write_translations(
        translator,
        args.files,
        args.out,
        args.format,
        args.overwrite,
        endless=args.endless,
        nbest=args.nbest,
        glosses=args.glosses,
        then=second_stage,
        **decoding_options(args),
    )
    if any(result.error for result in results):
        raise SystemExit(1)
