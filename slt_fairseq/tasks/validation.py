"""Scoring translations at validation, and making sure that the best model is saved."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from fairseq.logging import metrics

from slt_fairseq.metrics.quality import from_tally

logger = logging.getLogger(__name__)

LOGGED = ("bleu4", "rouge_l", "wer")
_PREFIX = "_tally_"  # fairseq does not print meters whose names start with an underscore


def as_log(counts: Mapping[str, float]) -> dict[str, float]:
    return {_PREFIX + name: value for name, value in counts.items()}


def log_scores(totals: Mapping[str, Any]) -> None:
    counts = {key: value for key, value in totals.items() if key.startswith(_PREFIX)}
    for key, value in counts.items():
        metrics.log_scalar(key, float(value))
    for name in LOGGED if counts else ():
        metrics.log_derived(name, partial(_score, name))


def _score(name: str, meters: Mapping[str, Any]) -> float:
    counts = {
        key.removeprefix(_PREFIX): meter.sum
        for key, meter in meters.items()
        if key.startswith(_PREFIX)
    }
    return round(from_tally(counts)[name], 3)


def keep_the_best(run: Any) -> None:
    """Set the metric's direction, and save at each validation, since fairseq only compares models that it saves."""
    saving, dataset = run.checkpoint, run.dataset
    if saving.best_checkpoint_metric == "bleu":
        saving.best_checkpoint_metric = "bleu4"
    if saving.best_checkpoint_metric in LOGGED:
        saving.maximize_best_checkpoint_metric = saving.best_checkpoint_metric != "wer"
    if dataset.disable_validation:
        return
    if (
        dataset.validate_interval % saving.save_interval
        and dataset.validate_interval < saving.save_interval
    ):
        saving.save_interval = dataset.validate_interval
    every, saves = dataset.validate_interval_updates, saving.save_interval_updates
    if every > 0 and (saves <= 0 or every % saves):
        logger.info(f"saving every {every} updates, so that no validation's model is lost")
        saving.save_interval_updates = every
        if saves <= 0 and saving.keep_interval_updates <= 0:
            saving.keep_interval_updates = 1
