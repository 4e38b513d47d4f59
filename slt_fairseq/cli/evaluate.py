"""`slt evaluate`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_precision_argument,
    add_reading_arguments,
    add_user_dir_argument,
    decoding_options,
    reading_options,
)
from slt_fairseq.common.flags import add_flags
from slt_fairseq.corpora.table import TableFormat
from slt_fairseq.evaluation.evaluating import Results, evaluate
from slt_fairseq.evaluation.groups import GROUP_TITLES
from slt_fairseq.evaluation.scoring import CLEAN_UPS
from slt_fairseq.inference.translator import Translator
from slt_fairseq.metrics.quality import Report
from slt_fairseq.reports import explanations, scores

_SIGNIFICANT = 0.05
_FEWEST_FOR_A_VERDICT = 10  # resampling a handful of clips gives far too small a p


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "example: slt evaluate model/model.pt test.tsv --blind"
    add = parser.add_argument
    add("checkpoint", help="a model, or an ensemble as a.pt:b.pt")
    add(
        "labels",
        type=Path,
        nargs="+",
        metavar="TABLE",
        help="tables as for `slt prepare table`, or one prepared folder",
    )
    add("--split", help="which rows or clips (default for a folder: test, or else dev)")
    add("--blind", action="store_true", help="also score with the clips swapped, as a control")
    add("--glosses", action="store_true", help="score recognised glosses in place of the text")
    add("--clean", choices=CLEAN_UPS, help="score glosses after this corpus's usual clean-up")
    add("--then", metavar="CKPT", help="recognise glosses, then translate them with this model")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--out", type=Path, metavar="DIR", help="gets SPLIT.hyp and SPLIT.ref, for `slt score`")
    add("--overwrite", action="store_true", help="replace such files in --out")
    add("--device", help="default: the GPU if there is one")
    add_decoding_arguments(parser)
    add_precision_argument(parser)
    tables = parser.add_argument_group("for tables")
    tables.add_argument("--clips", type=Path, metavar="DIR", help="where clips are found by name")
    add_flags(tables, TableFormat)
    add_reading_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    load = partial(Translator.load, device=args.device, precision=args.precision)
    results = evaluate(
        load(args.checkpoint, **reading_options(args)),
        args.labels,
        split=args.split,
        table_options=_table_options(args),
        blind=args.blind,
        glosses=args.glosses,
        clean=args.clean,
        then=load(args.then) if args.then else None,
        out=args.out,
        overwrite=args.overwrite,
        **decoding_options(args),
    )
    if args.json:
        print(json.dumps(results.to_plain(), indent=1))
    else:
        _print(results, " ".join(map(str, args.labels)))
    if results.report.warning:
        print(results.report.warning, file=sys.stderr)


def _table_options(args: Namespace) -> dict[str, Any]:
    names = ["clips", *(option.name for option in fields(TableFormat))]
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _print(results: Results, name: str) -> None:
    print(scores.listing(f"{name} ({results.split})", results.report))
    if results.lags is not None:
        print(f"\nStreamed under {results.policy}: {scores.lags_line(results.lags)}")
        print(explanations.LAGS, explanations.OTHER_LAGS, sep="\n")
    if results.draft is not None and results.report.empty < results.report.sentences:
        print(results.draft.line())
    for key, reports in results.parts.items():
        rows = [([label], report) for label, report in reports.items()]
        print("\n" + scores.group_table([GROUP_TITLES[key]], rows, "markdown"))
    if results.blind is not None:
        rows = [(["own clip"], results.report), (["another clip"], results.blind)]
        print("\n" + scores.group_table(["shown"], rows, "markdown"))
        print(_verdict(results.report, results.blind))


def _verdict(real: Report, blind: Report) -> str:
    if real.sentences < _FEWEST_FOR_A_VERDICT:
        return (
            f"{real.sentences} clips are too few to tell whether the model uses the signing. "
            f"That takes at least {_FEWEST_FOR_A_VERDICT}."
        )
    p_value = blind.bootstrap["wer"].p_value
    assert p_value is not None
    if real.scores["wer"] < blind.scores["wer"] and p_value < _SIGNIFICANT:
        return f"The model uses the signing: swapping clips raises its WER (p = {p_value:.3f})."
    return "These clips do not show that the model uses the signing: it does as well on wrong ones."
