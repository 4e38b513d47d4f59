"""From a table's cells to the runs behind them, and to their figures."""

import hashlib
import json
import re
import statistics
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from reproducing.runs import Run
from reproducing.tables import Column, Row, Table
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text, write_lines
from slt_fairseq.recipes import read_recipe

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
RECIPES = {"paper": EXAMPLES / "phoenix14t", "small": EXAMPLES / "phoenix_sim"}
_LONGEST_NAME = 160


class Experiments:
    """Takes the options of scripts/reproduce.py."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.data = {}
        for pair in args.data:
            name, _, path = pair.partition("=")
            self.data[name] = Path(path).resolve()

    def run_for(self, row: Row, seed: int, lag: int | None) -> Run:
        if row.data not in self.data:
            raise InputError(f"the row {row.name!r} needs --data {row.data}=DIR.")
        changes = dict(row.set)
        if lag and not row.offline:
            changes["task.waitk"] = self.args.multi_k or str(lag)
        settings = read_recipe(RECIPES[self.args.size] / f"{row.recipe}.yaml")
        for key, value in {**changes, "common.seed": seed}.items():
            OmegaConf.update(settings, key, value)
        settings.merge_with_dotlist(self.args.set)
        plain: Any = OmegaConf.to_container(settings)
        teacher = None
        if row.teacher:
            teacher = self.run_for(Row(row.name, row.data, row.teacher), seed, None)
        name = f"{_safe(row.data)}/{self._describe(row, changes)}/seed{seed}"
        return Run(plain, self.data[row.data], self.args.out.resolve(), name, teacher)

    def cell(self, row: Row, column: Column) -> str:
        if row.offline and column.is_latency:
            return ""
        values = self._figures(row, column)
        digits = 4 if column.is_about_encoder else 2
        text = f"{statistics.mean(values):.{digits}f}"
        if len(values) > 1:
            text += f" ± {statistics.stdev(values):.{digits}f}"
        if column in row.published:
            text += f" ({row.published[column]:.{digits}f})"
        return text

    def plot(self, table: Table, rows: list[Row]) -> None:
        """Quality against latency, with a level line for each offline model."""
        from slt_fairseq.reports import figures

        latency = self.args.latency
        curves = {}
        offline = {}
        for row in rows:
            if row.offline:
                offline[row.name] = self._mean(row, "bleu4", None)
                continue
            curves[row.name] = [
                (self._mean(row, latency, lag), self._mean(row, "bleu4", lag), f"k={lag}")
                for lag in table.lags
            ]
        axis = latency if latency == "AP" else f"{latency} (ms)"
        figure = figures.quality_against_latency(curves, offline, axis, "BLEU-4")
        figures.save(figure, self.args.plot)

    def _describe(self, row: Row, changes: dict[str, Any]) -> str:
        """Such as "gaslt-paper,attention=self,kt_weight=0"."""
        pairs = [f"{key}={value}" for key, value in changes.items()]
        if row.teacher:
            pairs.append(f"teacher={row.teacher}")
        parts = [f"{row.recipe}-{self.args.size}"]
        for pair in [*pairs, *self.args.set]:
            key, _, value = pair.partition("=")
            parts.append(f"{key.rpartition('.')[2]}={_safe(value)}")
        return ",".join(parts)[:_LONGEST_NAME]

    def _mean(self, row: Row, metric: str, lag: int | None) -> float:
        return statistics.mean(self._figures(row, Column("test", metric, lag)))

    def _figures(self, row: Row, column: Column) -> list[float]:
        """One for each seed."""
        if row.offline:
            column = replace(column, lag=None)
        runs = [self.run_for(row, seed, column.lag) for seed in self.args.seeds]
        return [self._figure(run, column) for run in runs]

    def _figure(self, run: Run, column: Column) -> float:
        """Trains and measures only what the run's folder does not hold yet."""
        run.train()
        if column.is_about_encoder:
            name = f"{column.split}-encoder"
        elif column.lag is None:
            grid = json.dumps([self.args.beams, self.args.lenpens])
            name = f"{column.split}-offline-{hashlib.sha256(grid.encode()).hexdigest()[:8]}"
        elif self.args.whole_sentence_beam:
            name = f"{column.split}-k{column.lag}-whole-sentence-beam"
        else:
            name = f"{column.split}-k{column.lag}"
        path = run.folder / f"scores-{name}.json"
        if not path.exists():
            write_lines(path, [json.dumps(self._measure(run, column), indent=1)])
        return float(json.loads(read_text(path))[column.metric])

    def _measure(self, run: Run, column: Column) -> dict[str, Any]:
        from slt_fairseq.evaluation.encoder_measures import measure_encoder
        from slt_fairseq.evaluation.prepared_split import Evaluation
        from slt_fairseq.evaluation.tuning import choose_setting

        model = Evaluation.open(run.checkpoint, run.data, column.split)
        spec = model.translator.spec
        if column.is_about_encoder:
            measures = measure_encoder(model)
            cads = {f"cad{layer}": cad for layer, cad in enumerate(measures.cad, 1)}
            return {"asd": measures.asd, **cads}
        if column.lag is None:
            dev = Evaluation.open(run.checkpoint, run.data, "dev")
            best = choose_setting(
                dev,
                beams=self.args.beams,
                lenpens=self.args.lenpens,
                ctc_weights=[spec.ctc_weight],
                policies=[None],
                metric="bleu4",
            ).setting
            [texts] = model.translations([spec.search(best.beam, best.lenpen)])
            write_lines(run.folder / f"{column.split}.hyp", texts)
            return {"beam": best.beam, "lenpen": best.lenpen, **model.scores(texts)}
        if self.args.whole_sentence_beam:
            [texts] = model.translations([spec.search()], column.lag)
            return model.scores(texts)
        return model.stream_scores(f"waitk:{column.lag}")


def _safe(text: str) -> str:
    """As part of a folder's name."""
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII).strip("_")
