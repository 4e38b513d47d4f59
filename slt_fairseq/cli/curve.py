"""`slt curve`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import (
    add_precision_argument,
    add_search_arguments,
    add_user_dir_argument,
)
from slt_fairseq.decoding.policies import parse_lags
from slt_fairseq.evaluation.curves import DEFAULT_POLICIES, LATENCIES, QUALITIES, draw_curve


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt curve model.pt --prepared data --waitk 1,3,5,7 --out curve"
    add = parser.add_argument
    add("checkpoints", type=Path, nargs="+", metavar="CKPT", help="one curve each")
    add("--prepared", type=Path, required=True, metavar="DIR", help="the folder with the clips")
    add("--split", default="test", help="default: %(default)s")
    add("--waitk", metavar="K,K,…", help="default: 1,3,5,7, unless --policy is given")
    add("--policy", nargs="+", default=[], metavar="SPEC", help="such as adaptive:0.1 adaptive:0.3")
    add(
        "--offline",
        type=Path,
        metavar="CKPT",
        help="the reference line (default: the first model, on whole clips)",
    )
    add("--quality", choices=QUALITIES, default="bleu4", help="the plot's vertical axis")
    add("--latency", choices=LATENCIES, default="AL", help="the plot's horizontal axis")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets curve.tsv, curve.png and curve.pdf",
    )
    add("--overwrite", action="store_true", help="replace a curve that is there")
    add("--device", help="default: the GPU if there is one")
    add_search_arguments(parser)
    add_precision_argument(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    lags = [] if args.waitk is None else parse_lags(args.waitk)
    policies = [f"waitk:{k}" for k in lags] + args.policy
    curve = draw_curve(
        args.checkpoints,
        args.prepared,
        args.out,
        policies=policies or DEFAULT_POLICIES,
        split=args.split,
        offline=args.offline,
        quality=args.quality,
        latency=args.latency,
        beam=args.beam,
        lenpen=args.lenpen,
        device=args.device,
        precision=args.precision,
        overwrite=args.overwrite,
    )
    print(curve.table())
    if curve.warning:
        print(curve.warning, file=sys.stderr)
