"""Turning a number of minutes into a number of updates."""

import copy
import tempfile
from pathlib import Path

from omegaconf import DictConfig

from slt_fairseq.training.progress import Progress
from slt_fairseq.training.settings import VALIDATIONS, apply_changes, fit_schedule
from slt_fairseq.training.trainer import run_trainer

_TRIAL_UPDATES = 24
_TIMED_EVERY = 4  # so the first four updates, which are slow, do not count
_FEWEST_UPDATES = 10


def updates_within(seconds: float, settings: DictConfig) -> tuple[int, int]:
    """Time a short trial. Returns the updates that fit in `seconds`, and the validations."""
    trial = copy.deepcopy(settings)
    changes = {
        "common.log_format": "json",
        "common.log_interval": _TIMED_EVERY,
        "common.tensorboard_logdir": None,
        "dataset.validate_interval_updates": _TRIAL_UPDATES,
        "lr_scheduler.warmup_updates": 1,
        "checkpoint.no_save": True,
    }
    apply_changes(trial, changes)
    fit_schedule(trial, _TRIAL_UPDATES)
    progress = Progress(_TRIAL_UPDATES, "loss", report=lambda line: None)
    with tempfile.TemporaryDirectory() as folder:
        trial.checkpoint.save_dir = str(Path(folder, "checkpoints"))
        run_trainer(trial, Path(folder, "log"), progress)
    assert progress.seconds_per_update is not None
    # Validation gets at most a sixth of the time.
    affordable = int(seconds / 6 / max(progress.validation_seconds, 1e-3))
    validations = min(max(affordable, 1), VALIDATIONS)
    left = seconds - validations * progress.validation_seconds
    return max(int(left / progress.seconds_per_update), _FEWEST_UPDATES), validations
