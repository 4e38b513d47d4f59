#!/usr/bin/env python
"""Run one of the papers' tables, and print our figures beside the published ones.

    scripts/reproduce.py gaslt-6 --data phoenix=DIR --seeds 1,2,3 --out runs/tables

The tables are the files in scripts/tables. Finished runs are skipped, and an interrupted one goes
on where it was.
"""

import argparse
import sys
from pathlib import Path

from reproducing.experiments import RECIPES, Experiments
from reproducing.tables import Table, table_names
from slt_fairseq.common.arguments import comma_separated
from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.reports import tables


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    several = {"nargs": "+", "action": "extend", "default": []}
    add("table", help=f"{', '.join(table_names())}, or a .yaml file of your own")
    add("--data", metavar="NAME=DIR", help="the prepared folder of each feature set", **several)
    add("--size", choices=RECIPES, default="paper", help="the papers' recipes, or CPU-sized ones")
    add("--seeds", type=comma_separated(int), default="1", help="train each row once for each")
    add("--rows", metavar="NAME", help="only these rows", **several)
    add("--multi-k", metavar="K,K,…", help="train one model on all these k, not one for each")
    add(
        "--whole-sentence-beam",
        action="store_true",
        help="decode as the SimulSLT paper does: not simultaneous",
    )
    add(
        "--beams",
        type=comma_separated(int),
        default="1,2,3,4,5,6,7,8,9,10",
        help="the beam sizes tried on dev for each offline model",
    )
    add(
        "--lenpens",
        type=comma_separated(float),
        default="0,1,2,3,4,5",
        help="the length penalties tried with them",
    )
    add("--set", metavar="KEY=VALUE", help="change every recipe", **several)
    add("--format", choices=tables.FORMATS, default="markdown", help="of the printed table")
    add("--plot", type=Path, metavar="FILE", help="draw a simultaneous table's quality and latency")
    add("--latency", choices=("AL", "LAAL", "AP"), default="AL", help="the measure to plot")
    add("--out", type=Path, default=Path("runs/tables"), help="where the runs are kept")
    return parser


@exit_on_bad_input()
def main() -> None:
    args = build_parser().parse_args()
    table = Table.load(args.table)
    rows = table.select(args.rows)
    wants_latency = args.plot or any(column.is_latency for column in table.columns)
    if wants_latency and (args.whole_sentence_beam or not table.lags):
        raise InputError(
            "latencies, as in --plot, need a simultaneous table and no --whole-sentence-beam."
        )
    experiments = Experiments(args)
    leak_warnings = set()
    for row in rows:  # find a missing folder before the first training, not after it
        run = experiments.run_for(row, args.seeds[0], None)
        folder = PreparedFolder(run.data)
        folder.split("test")
        leak_warnings.add(folder.description.leak_warning)

    lines = []
    for row in rows:
        cells = [experiments.cell(row, column) for column in table.columns]
        lines.append([row.name, *cells])
    caption = f"{table.title}. Mean ± deviation over {len(args.seeds)} seed(s)"
    caption += "; published in brackets."
    if args.whole_sentence_beam:
        caption += " The beam revises words, so this is not simultaneous."
    for warning in sorted(filter(None, leak_warnings)):
        caption += f" {warning}"
    print(f"{caption}\n", file=sys.stderr)
    print(tables.render(["model", *map(str, table.columns)], lines, args.format))
    if args.plot:
        experiments.plot(table, rows)


if __name__ == "__main__":
    main()
