"""`slt tune`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import (
    add_precision_argument,
    add_user_dir_argument,
    comma_separated,
)
from slt_fairseq.evaluation.tuning import METRICS, Tuning, tune
from slt_fairseq.metrics.quality import TITLES, scores_line
from slt_fairseq.reports import tables


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt tune model.pt --prepared data"
    add = parser.add_argument
    add("checkpoint", type=Path, help="gets the winner as its default")
    add("--prepared", type=Path, required=True, metavar="DIR", help="the folder with the dev split")
    add(
        "--beams",
        type=comma_separated(int),
        metavar="N,N,…",
        help="try each with each length penalty (default: 1,2,3,5,10, after the penalty)",
    )
    add(
        "--lenpens",
        type=comma_separated(float),
        metavar="A,A,…",
        help="length penalties, each tried with each beam (default: 0 to 5, with a beam of 5)",
    )
    add(
        "--ctc-weights",
        type=comma_separated(float),
        metavar="W,W,…",
        help="in order of preference (default: 0.3,0.5,0.7,0.1,0 if the CTC head spells the text)",
    )
    add(
        "--consensus",
        type=int,
        metavar="N",
        help="also try a consensus of N draws (default: 128 for gloss to text, else none)",
    )
    streams = parser.add_mutually_exclusive_group()
    streams.add_argument(
        "--policy",
        nargs="+",
        metavar="SPEC",
        help="the policies to choose from, for a simultaneous model (default: all that fit it)",
    )
    streams.add_argument(
        "--whole-clips",
        action="store_const",
        const=[None],
        dest="policy",
        help="tune a simultaneous model for whole clips, and not for streams",
    )
    add("--metric", choices=METRICS, help="default: bleu4, or wer for very short sentences")
    add("--device", help="default: the GPU if there is one")
    add("--json", action="store_true", help="print the winner and its scores as JSON")
    add_precision_argument(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    tuning = tune(
        args.checkpoint,
        args.prepared,
        score_test=True,
        device=args.device,
        precision=args.precision,
        beams=args.beams,
        lenpens=args.lenpens,
        ctc_weights=args.ctc_weights,
        policies=args.policy,
        consensus=args.consensus,
        metric=args.metric,
    )
    if tuning.warning:
        print(tuning.warning, file=sys.stderr)
    if args.json:
        print(json.dumps(tuning.to_plain(), indent=1))
        return
    print(_table(tuning))
    print(f"\n{args.checkpoint} now defaults to {tuning.line()}.")
    print(f"dev: {scores_line(tuning.dev)}")
    if tuning.test:
        print(f"test: {scores_line(tuning.test)}")


def _table(tuning: Tuning) -> str:
    titles = {tuning.metric: f"dev {TITLES[tuning.metric]}"}
    if "LAAL" in tuning.dev:
        titles["LAAL"] = "LAAL (ms)"
    rows: list[list[tables.Cell]] = []
    for setting, scores in tuning.tried.items():
        rows.append([setting.flags(), *(scores[key] for key in titles)])
    return tables.render(["setting", *titles.values()], rows, "markdown")
