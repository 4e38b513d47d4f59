"""The steps of `slt train`, in order."""

import json
import logging
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf

from slt_fairseq.common.devices import choose_device
from slt_fairseq.common.files import claimed, remove_drafts, write_lines
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.recipes import read_recipe
from slt_fairseq.training.finishing import finish
from slt_fairseq.training.model_folder import ModelFolder, Stage
from slt_fairseq.training.pacing import updates_within
from slt_fairseq.training.planning import plan, set_device
from slt_fairseq.training.progress import Progress, Report
from slt_fairseq.training.request import Request, corpus_digest
from slt_fairseq.training.settings import fairseq_config, fit_schedule, set_places
from slt_fairseq.training.trainer import import_fairseq, run_trainer

logger = logging.getLogger(__name__)

_TRAINERS_SHARE = 0.75  # of --minutes; starting, tuning and the sentence finder take the rest


def train(
    prepared: Path | str,
    out: Path | str,
    *,
    live: bool = False,
    start: Path | str | None = None,
    minutes: float | None = None,
    changes: Mapping[str, Any] | None = None,
    recipe: str | None = None,
    device: str = "auto",
    overwrite: bool = False,
    report: Report = logger.info,
) -> Path:
    """Train a model on a prepared folder, and return the path of `out`/model.pt.

    Rules choose the recipe, unless `recipe` names a packaged one. `live` asks for a model that
    translates while the signing goes on, and `start` is a checkpoint to fine-tune. `minutes` fits
    the training to that time. `changes` has the last word, as in {"model.dropout": 0.3}.
    `report` gets the choices and the progress, a line at a time.

    The same call goes on with a training that was interrupted. Another training in `out` is
    refused, unless `overwrite`.
    """
    data = PreparedFolder(prepared)
    folder = ModelFolder(Path(out))
    request = Request(
        corpus=corpus_digest(data),
        live=live,
        start=None if start is None else str(Path(start).resolve()),
        minutes=minutes,
        recipe=recipe,
        changes=json.loads(json.dumps(dict(changes or {}), default=str)),
    )
    training = _Training(request, data, folder, choose_device(device), report)
    inputs = [prepared] if start is None else [prepared, start]
    with claimed(out, inputs):
        stage = folder.stage_of(request, overwrite)
        remove_drafts(folder.path)
        if stage == "finished":
            report(f"{folder.model} is finished already. To train it again, pass --overwrite.")
        else:
            training.go_on_from(stage)
    return folder.model


@dataclass(frozen=True)
class _Training:
    request: Request
    data: PreparedFolder
    folder: ModelFolder
    device: torch.device
    report: Report

    def go_on_from(self, stage: Stage) -> None:
        import_fairseq()
        if stage == "new":
            settings = self._choose_settings()
            self.folder.clear()
            self.folder.record(self.request, "begun")
        else:
            self.report(f"Going on with the training in {self.folder.path}.")
            settings = read_recipe(self.folder.recipe)
            self._place(settings)  # either folder may have moved
        if stage != "trained":
            self._run_trainer(settings)
            self.folder.record(self.request, "trained")
        model = self.folder.model
        finish(fairseq_config(settings), self.data, model, self.request.sets_length, self.report)
        self.folder.record(self.request, "finished")
        self.report(f"Wrote {model} ({model.stat().st_size / 1e6:.1f} MB).")

    def _choose_settings(self) -> DictConfig:
        settings, choices = plan(self.data, self.request, self.device)
        self._place(settings)
        for choice in choices:
            self.report(choice.reason)
        for key, value in self.request.changes.items():
            self.report(f"You set {key} to {value}.")
        if self.request.minutes is not None:
            self._fit_to_time(settings, self.request.minutes)
        if "max_update" in settings.optimization:
            fit_schedule(settings, settings.optimization.max_update)
        fairseq_config(settings)  # a misspelt setting is refused before anything is cleared
        return settings

    def _fit_to_time(self, settings: DictConfig, minutes: float) -> None:
        updates, validations = updates_within(60 * minutes * _TRAINERS_SHARE, settings)
        settings.optimization.max_update = updates
        settings.dataset.setdefault("validate_interval_updates", -(-updates // validations))
        self.report(f"To fit in {minutes:g} min, training takes {updates:,} updates instead.")

    def _place(self, settings: DictConfig) -> None:
        set_places(settings, self.data.path, self.folder.checkpoints)
        set_device(settings, self.device)

    def _run_trainer(self, settings: DictConfig) -> None:
        write_lines(self.folder.recipe, [OmegaConf.to_yaml(settings)])
        recipe = ["--config-dir", str(self.folder.path), "--config-name", self.folder.recipe.stem]
        self.report(f"The same training in fairseq: fairseq-hydra-train {shlex.join(recipe)}")
        self.report(f"Training on {self.device}. The full log is {self.folder.log}.")
        updates = settings.optimization.get("max_update", 0)
        metric = settings.checkpoint.best_checkpoint_metric
        progress = Progress(updates, metric, self.report, by_rules=self.request.recipe is None)
        run_trainer(settings, self.folder.log, progress)
