"""`slt import`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.sharing.signjoey import import_signjoey

_EXAMPLE = "example: slt import signjoey sign_sample_model --frame-ms 40 --out model.pt"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLE
    summary = "a model folder of SignJoey, or of the releases of SimulSLT and GASLT"
    formats = parser.add_subparsers(dest="format", required=True)
    add = formats.add_parser(
        "signjoey", help=summary, description=summary, epilog=_EXAMPLE
    ).add_argument
    add("folder", type=Path, help="has config.yaml, txt.vocab, gls.vocab and best.ckpt")
    add("--out", required=True, metavar="CKPT", help="the recipe is written beside it")
    add("--frame-ms", type=float, required=True, help="the time between two frames of its features")
    add("--lag-ms", type=float, default=0.0, help="how much later a windowed feature exists")
    add("--weights", type=Path, metavar="FILE", help="a checkpoint to take in place of best.ckpt")
    add("--bpe-model", type=Path, metavar="FILE", help="its SentencePiece model, if that has moved")
    add("--overwrite", action="store_true", help="replace the checkpoint and the recipe")


def run(args: Namespace) -> None:
    imported = import_signjoey(
        args.folder,
        args.out,
        args.frame_ms,
        lag_ms=args.lag_ms,
        weights=args.weights,
        bpe_model=args.bpe_model,
        overwrite=args.overwrite,
    )
    print(f"Wrote the checkpoint {args.out} and the recipe {imported.recipe}.")
    print(imported.note)
    if imported.left_out:
        print("These settings were not carried over:")
    for line in imported.left_out:
        print(f"  {line}")
