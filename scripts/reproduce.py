#!/usr/bin/env python
"""Run one of the papers' tables, and print our figures beside the published ones.

    scripts/reproduce.py gaslt-6 --data phoenix=DIR --seeds 1,2,3 --out runs/tables

The tables are the files in scripts/tables. Finished runs are skipped, and an interrupted one goes on where it was.
"""

import argparse
import hashlib
import json
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import run as run_process
from typing import Any

from omegaconf import OmegaConf

from slt_fairseq.common.arguments import comma_separated
from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.common.files import read_text, write_lines
from slt_fairseq.data.prepared import TEACHER, PreparedFolder
from slt_fairseq.reports import tables

ROOT = Path(__file__).resolve().parent.parent
TABLES = ROOT / "scripts" / "tables"
RECIPES = {"paper": ROOT / "examples" / "phoenix14t", "small": ROOT / "examples" / "phoenix_sim"}
# The training itself holds the lock: it may outlive a killed script, and several tables may want it at once.
TRAIN = """
import sys, filelock, fairseq_cli.hydra_train
with filelock.FileLock(sys.argv[2] + "/lock"):
    fairseq_cli.hydra_train.cli_main()
"""


@dataclass(frozen=True)
class Row:
    name: str
    data: str  # the feature set, a name for --data
    recipe: str
    set: dict[str, Any] = field(default_factory=dict)  # changes to the recipe
    teacher: str | None = None  # the recipe of a teacher to distil from
    published: dict[str, float] = field(default_factory=dict)  # by column


@dataclass(frozen=True)
class Table:
    """A column is "SPLIT METRIC", and for a simultaneous model "SPLIT METRIC k=K"."""

    title: str
    columns: list[str]
    rows: list[Row]

    @classmethod
    def load(cls, name: str) -> "Table":
        path = Path(name) if name.endswith(".yaml") else TABLES / f"{name}.yaml"
        plain: Any = OmegaConf.to_container(OmegaConf.create(read_text(path)))
        rows = []
        for row in plain["rows"]:
            row = {**plain.get("every_row", {}), **row}
            published = dict(zip(plain["columns"], row.pop("published", [])))
            rows.append(
                Row(
                    **row,
                    published={key: value for key, value in published.items() if value is not None},
                )
            )
        return cls(plain["title"], plain["columns"], rows)

    @property
    def lags(self) -> list[int]:
        return sorted({lag for column in self.columns if (lag := lag_of(column))})


def lag_of(column: str) -> int | None:
    return int(column.partition("k=")[2]) if "k=" in column else None


@dataclass(frozen=True)
class Run:
    """One training. Its folder is named by its settings and its data, so that tables share what they can."""

    settings: dict[str, Any]
    data: Path
    out: Path
    teacher: "Run | None" = None

    @property
    def folder(self) -> Path:
        prepared, embeddings = PreparedFolder(self.data), self.data / TEACHER / "model.txt"
        identity = [
            self.settings,
            prepared.description.to_plain(),
            embeddings.read_text() if embeddings.exists() else None,
            None
            if (vectors := prepared.word_vectors()) is None
            else hashlib.sha256(vectors).hexdigest(),
            self.teacher and self.teacher.folder.name,
        ]
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
        return self.out / f"{self.settings['model']['_name']}-{digest}"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint_best.pt"

    def write_recipe(self) -> list[str]:
        """Returns the arguments of fairseq-hydra-train."""
        places: dict[str, Any] = {
            "task": {"data": str(self.data)},
            "checkpoint": {"save_dir": str(self.folder)},
        }
        if self.teacher:
            places["criterion"] = {"teacher": str(self.teacher.checkpoint)}
        write_lines(
            self.folder / "recipe.yaml", [OmegaConf.to_yaml(OmegaConf.merge(self.settings, places))]
        )
        return ["--config-dir", str(self.folder), "--config-name", "recipe"]

    def train(self) -> None:
        if (self.folder / "trained").exists():
            return
        if self.teacher:
            self.teacher.train()
        print(f"training {self.folder}", file=sys.stderr)
        command = [sys.executable, "-c", TRAIN, *self.write_recipe()]
        with (self.folder / "train.log").open("a") as log:
            if run_process(command, stdout=log, stderr=log).returncode:
                raise InputError(
                    f"training failed: {read_text(Path(log.name)).strip().splitlines()[-1]} (see {log.name})"
                )
        (self.folder / "trained").touch()


class Experiments:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.data = {
            name: Path(path).resolve()
            for name, _, path in (pair.partition("=") for pair in args.data)
        }

    def run_for(self, row: Row, seed: int, lag: int | None) -> Run:
        if row.data not in self.data:
            raise InputError(f"the row {row.name!r} needs --data {row.data}=DIR.")
        lags = (self.args.multi_k or str(lag)) if lag else None
        changes = {**row.set, "common.seed": seed, **({"task.waitk": lags} if lags else {})}
        teacher = (
            self.run_for(Row(row.name, row.data, row.teacher), seed, None) if row.teacher else None
        )
        settings = OmegaConf.load(RECIPES[self.args.size] / f"{row.recipe}.yaml")
        for key, value in changes.items():
            OmegaConf.update(settings, key, value)
        plain: Any = OmegaConf.to_container(
            OmegaConf.merge(settings, OmegaConf.from_dotlist(self.args.set))
        )
        return Run(plain, self.data[row.data], self.args.out.resolve(), teacher)

    def figure(self, run: Run, column: str) -> float:
        split, metric, *_ = column.split()
        run.train()
        kind = "encoder" if metric.startswith(("cad", "asd")) else lag_of(column) or "offline"
        tuning = (
            [self.args.beams, self.args.lenpens]
            if kind == "offline"
            else [self.args.whole_sentence_beam]
        )
        key = f"{split} {kind} {tuning}"
        path = run.folder / f"scores-{hashlib.sha256(key.encode()).hexdigest()[:8]}.json"
        if not path.exists():
            write_lines(
                path, [json.dumps({"measured": key, **self._measure(run, split, kind)}, indent=1)]
            )
        return float(json.loads(read_text(path))[metric])

    def _measure(self, run: Run, split: str, kind: str | int) -> dict[str, Any]:
        from slt_fairseq.evaluation.prepared_split import Evaluation

        model = Evaluation.open(run.checkpoint, run.data, split)
        if kind == "encoder":
            cad, asd = model.encoder_measures()
            return {"asd": asd, **{f"cad{layer}": value for layer, value in enumerate(cad, 1)}}
        if kind == "offline":
            dev = Evaluation.open(run.checkpoint, run.data, "dev")
            (beam, lenpen), _ = dev.tune(self.args.beams, self.args.lenpens, "bleu4")
            [texts] = model.translations([model.translator.spec.search(beam, lenpen)])
            write_lines(run.folder / f"{split}.hyp", texts)
            return {"beam": beam, "lenpen": lenpen, **model.scores(texts)}
        if self.args.whole_sentence_beam:
            return model.scores(model.translations([model.translator.spec.search()], int(kind))[0])
        return model.stream_scores(f"waitk:{kind}")

    def figures(self, row: Row, column: str) -> list[float]:
        return [
            self.figure(self.run_for(row, seed, lag_of(column)), column) for seed in self.args.seeds
        ]

    def cells(self, table: Table, row: Row) -> Iterator[str]:
        for column in table.columns:
            values, digits = (
                self.figures(row, column),
                4 if column.split()[1].startswith(("cad", "asd")) else 2,
            )
            spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
            published = f" ({row.published[column]:.{digits}f})" if column in row.published else ""
            yield f"{statistics.mean(values):.{digits}f}{spread}{published}"

    def plot(self, table: Table, rows: list[Row]) -> None:
        from slt_fairseq.reports import figures

        def point(row: Row, k: int) -> figures.Point:
            latency, bleu = (
                statistics.mean(self.figures(row, f"test {name} k={k}")) for name in ("AL", "bleu4")
            )
            return latency, bleu, f"k={k}"

        curves = {row.name: [point(row, k) for k in table.lags] for row in rows}
        figures.save(
            figures.quality_against_latency(curves, {}, "AL (ms)", "BLEU-4"), self.args.plot
        )


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "table",
        help=f"{', '.join(sorted(path.stem for path in TABLES.glob('*.yaml')))}, or a .yaml file of your own",
    )
    add(
        "--data",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=DIR",
        help="a prepared folder a feature set",
    )
    add("--size", choices=RECIPES, default="paper")
    add("--seeds", type=comma_separated(int), default="1")
    add("--rows", nargs="+", metavar="NAME", help="only these rows")
    add(
        "--multi-k",
        metavar="K,K,…",
        help="train one model on all these k, in place of one model a k",
    )
    add(
        "--whole-sentence-beam",
        action="store_true",
        help="decode as the SimulSLT paper does: not simultaneous",
    )
    add(
        "--beams",
        type=comma_separated(int),
        default="1,2,3,5,10",
        help="searched on dev for each offline model",
    )
    add("--lenpens", type=comma_separated(float), default="0,1,2,3")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="change every recipe",
    )
    add("--format", choices=tables.FORMATS, default="markdown")
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw quality against latency, for a simultaneous table",
    )
    add("--out", type=Path, default=Path("runs/tables"))
    return parser


@exit_on_bad_input()
def main() -> None:
    args = build_parser().parse_args()
    table, experiments = Table.load(args.table), Experiments(args)
    names = [row.name for row in table.rows]
    if unknown := set(args.rows or ()) - set(names):
        raise InputError(
            f"the table has no row {unknown.pop()!r}, only {', '.join(map(repr, names))}."
        )
    if args.plot and (args.whole_sentence_beam or not table.lags):
        raise InputError(
            "--plot needs latencies: a simultaneous table, without --whole-sentence-beam."
        )
    rows = [row for row in table.rows if row.name in (args.rows or names)]
    for row in rows:  # find a missing folder before the first training, not after it
        PreparedFolder(experiments.run_for(row, args.seeds[0], None).data).split("test")
    cells = [[row.name, *experiments.cells(table, row)] for row in rows]
    note = (
        " The beam revises words, so this is not simultaneous." if args.whole_sentence_beam else ""
    )
    print(
        f"{table.title}. Mean ± deviation over {len(args.seeds)} seed(s); published in brackets.{note}\n",
        file=sys.stderr,
    )
    print(tables.render(["model", *table.columns], cells, args.format))
    if args.plot:
        experiments.plot(table, rows)


if __name__ == "__main__":
    main()
