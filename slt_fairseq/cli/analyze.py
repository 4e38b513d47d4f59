"""`slt analyze`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_user_dir_argument,
    decoding_options,
)
from slt_fairseq.evaluation.analysis import FIGURE_FORMATS, analyze


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt analyze model.pt --prepared data --out report"
    add = parser.add_argument
    add("checkpoint", type=Path, help="the model to report on")
    add("--prepared", type=Path, required=True, metavar="DIR", help="the folder with the clips")
    add("--split", default="dev", help="default: %(default)s")
    add(
        "--clip",
        action="append",
        metavar="ID",
        help="a clip to draw; may be repeated (default: three of middling length)",
    )
    add("--figures", choices=FIGURE_FORMATS, default="png", help="the format of the figures' files")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets report.html, analysis.json and the figures, in place of an earlier report",
    )
    add("--device", help="default: the GPU if there is one")
    add_decoding_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    results = analyze(
        args.checkpoint,
        args.prepared,
        args.out,
        split=args.split,
        clips=args.clip,
        figure_format=args.figures,
        device=args.device,
        **decoding_options(args),
    )
    print(f"Wrote {args.out / 'report.html'}")
    if "warning" in results:
        print(results["warning"], file=sys.stderr)
