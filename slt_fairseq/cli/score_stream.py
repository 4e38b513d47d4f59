"""`slt score-stream`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.evaluation.stream_scoring import score_stream
from slt_fairseq.reports.scores import lags_line


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt score-stream --hyp lecture.json --ref lecture.srt"
    add = parser.add_argument
    add(
        "--hyp",
        type=Path,
        required=True,
        metavar="FILE",
        help="from `slt translate --format json`, of one recording",
    )
    add(
        "--ref",
        type=Path,
        required=True,
        metavar="FILE",
        help="SRT, VTT, or a table or JSON list of text, start and end",
    )
    add("--frame-ms", type=float, help="for a JSON list, whose start and end count frames")
    add("--json", action="store_true", help="print the figures as JSON")


def run(args: Namespace) -> None:
    scores = score_stream(args.hyp, args.ref, args.frame_ms)
    if args.json:
        print(json.dumps(scores.to_plain(), indent=1))
        return
    report = scores.report
    print(f"{report.sentences} sentences after re-alignment, {report.empty} empty")
    print(report.line())
    print(lags_line(scores.lags))
