"""Starting in a used save folder: what to continue from, and what must not be overwritten."""

import logging
import zipfile
from pathlib import Path
from typing import Any

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.options import flag
from slt_fairseq.tasks import identity
from slt_fairseq.tasks.saving import SaveFolder, copy_whole

logger = logging.getLogger(__name__)

_BUILD_ON_IT = "Build on it with --finetune-from-model and a new --save-dir."
_RESETS = ("reset_optimizer", "reset_lr_scheduler", "reset_meters", "reset_dataloader")


def checkpoint_to_restore(folder: SaveFolder) -> Checkpoint | None:
    """The one that fairseq is about to load. Fine-tuning is the task's own business."""
    settings = folder.settings
    is_named = settings.restore_file != "checkpoint_last.pt"
    if settings.finetune_from_model:
        clashes = [name for name in (*_RESETS, "continue_once") if settings[name]]
        if is_named:
            clashes.append("restore_file")
        if clashes:
            raise InputError(
                f"--finetune-from-model takes only weights, so leave out {flag(clashes[0])}."
            )
    if is_named:
        path = settings.restore_file.replace(".pt", f"{folder.suffix}.pt")
    elif folder.last.exists():
        path = folder.last
    elif settings.continue_once:
        path = settings.continue_once
    else:
        return None
    restored = Checkpoint(path)
    if not restored.is_from_training:
        raise InputError(f"{path} holds only a model, and no training. {_BUILD_ON_IT}")
    return restored


def check_restart(run: Any, spec: ModelSpec, restored: Checkpoint, folder: SaveFolder) -> None:
    """Refuse to continue another training. `run` is the whole configuration."""
    with located(f"cannot continue from {restored.path}"):
        is_foreign = not _is_inside(restored.path, folder)
        identity.require_same_symbols(restored.spec, spec)
        if is_foreign and run.checkpoint.reset_optimizer:
            identity.require_same_weights(restored, spec)
            return
        has_ended = _has_ended(run, restored)
        identity.require_same_run(restored, run, spec, has_ended)
    if has_ended:
        logger.info(f"{restored.path} has reached the end of its training already")
        run.optimization.max_epoch = -1  # fairseq would otherwise make one more update


def protect(folder: SaveFolder, restored: Checkpoint | None) -> None:
    """Refuse to save over checkpoints that this training does not continue."""
    present = folder.checkpoints()
    if present and (restored is None or not _is_inside(restored.path, folder)):
        kept = folder.last if folder.last in present else present[-1]
        raise InputError(
            f"{folder.path} holds {kept.name}, which a new training would overwrite. "
            f"Use a new --save-dir, or continue that training with --restore-file {kept}."
        )
    if restored is not None and folder.best.exists():
        best = Checkpoint(folder.best)
        if best.run_id and restored.run_id and best.run_id != restored.run_id:
            raise InputError(
                f"{folder.best} comes from another training than {restored.path.name}, "
                "and would be overwritten. Move it away first."
            )


def repair(folder: SaveFolder) -> None:
    """Finish a save that a kill has cut short.

    The best checkpoint may then lag behind the last. The first release could also leave a torn
    file, which has a whole twin.
    """
    present = folder.checkpoints()
    torn = [path for path in present if not zipfile.is_zipfile(path)]
    if torn:
        _restore_from_twins(torn, [path for path in present if path not in torn], folder)
    if not folder.last.exists():
        return
    last = Checkpoint(folder.last)
    if not _was_best(last) or last.run_id is None:
        return
    best = Checkpoint(folder.best) if folder.best.exists() else None
    if best is None or (best.run_id == last.run_id and best.updates < last.updates):
        copy_whole(folder.last, folder.best)


def _restore_from_twins(torn: list[Path], whole: list[Path], folder: SaveFolder) -> None:
    newest_first = sorted(map(Checkpoint, whole), key=lambda found: -found.updates)
    for path in torn:
        if path == folder.best:
            twins = [found for found in newest_first if _was_best(found)]
        elif path == folder.last or path.name.startswith("checkpoint.best_"):
            twins = newest_first
        else:
            continue
        if not twins:
            raise InputError(
                f"{path} is not a whole checkpoint, and {folder.path} has none to restore it from."
            )
        logger.warning(f"{path} was cut off; restoring it from {twins[0].path.name}")
        copy_whole(twins[0].path, path)


def _is_inside(path: Path, folder: SaveFolder) -> bool:
    return path.parent.resolve() == folder.path.resolve()


def _was_best(checkpoint: Checkpoint) -> bool:
    extra = checkpoint.state.get("extra_state", {})
    return extra.get("val_loss") is not None and extra["val_loss"] == extra.get("best")


def _has_ended(run: Any, checkpoint: Checkpoint) -> bool:
    if run.checkpoint.reset_optimizer:
        return False
    limits = run.optimization
    extra = checkpoint.state.get("extra_state", {})
    if "last_optimizer_state" not in checkpoint.state:
        raise InputError(f"it has no optimiser state. {_BUILD_ON_IT}")
    stale = extra.get("early_stopping", {}).get("num_runs", 0)
    schedule = checkpoint.state["optimizer_history"][-1]["lr_scheduler_state"]
    rate = None if run.checkpoint.reset_lr_scheduler else schedule.get("rate")
    epoch = 1 if run.checkpoint.reset_dataloader else extra["train_iterator"]["epoch"]
    hours = extra.get("previous_training_time", 0) / 3600
    return bool(
        0 < limits.max_update <= checkpoint.updates
        or 0 < limits.max_epoch < epoch
        or 0 < limits.stop_time_hours < hours
        or 0 < run.checkpoint.patience <= stale
        or (rate is not None and rate <= limits.stop_min_lr)
    )
