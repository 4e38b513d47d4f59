"""Starting again in a used save folder: mending what a kill has torn, and refusing another run's checkpoint."""

import logging
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch.distributed

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import staged
from slt_fairseq.common.options import flag

logger = logging.getLogger(__name__)


def check_restart(run: Any, spec: ModelSpec) -> None:
    """Look at the checkpoint that fairseq is about to load. `run` is the whole configuration."""
    saving = run.checkpoint
    folder, suffix = Path(saving.save_dir), saving.checkpoint_suffix or ""
    if run.distributed_training.distributed_rank == 0:
        repair(folder, suffix)
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
    last = folder / f"checkpoint_last{suffix}.pt"
    if saving.restore_file != "checkpoint_last.pt":
        path = Path(saving.restore_file.replace(".pt", f"{suffix}.pt"))
    else:
        path = (
            last
            if last.exists()
            else Path(saving.continue_once or saving.finetune_from_model or last)
        )
    if not path.exists():
        return
    checkpoint = Checkpoint(path)
    with located(f"cannot continue from {path}"):
        checkpoint.spec.corpus.require_same_interface(spec.corpus)
        if checkpoint.spec.corpus.glosses != spec.corpus.glosses and spec.config.ctc_head != "none":
            raise InputError(
                "its glosses are not the corpus's. --init-encoder takes only its encoder."
            )
        if path == last or not (saving.reset_optimizer or saving.finetune_from_model):
            _require_same_run(checkpoint, run, spec)
            if 0 < run.optimization.max_update <= checkpoint.updates and not saving.reset_optimizer:
                logger.info(f"{path} has reached --max-update already")
                run.optimization.max_epoch = -1  # fairseq would otherwise make one more update


def _require_same_run(checkpoint: Checkpoint, run: Any, spec: ModelSpec) -> None:
    advice = "Use a new --save-dir, with --init-encoder or --finetune-from-model to build on it."
    if checkpoint.spec.corpus.fingerprint != spec.corpus.fingerprint:
        raise InputError(f"it was trained on other data. {advice}")
    before, now = _identity(checkpoint.state["cfg"], checkpoint.spec), _identity(run, spec)
    for name, value in now.items():
        if before.get(name) != value:
            raise InputError(
                f"it was trained with {flag(name)} {before.get(name)}, not {value}. {advice}"
            )


def _identity(run: Any, spec: ModelSpec) -> dict[str, Any]:
    names = {"arch": run["model"]["_name"], "criterion": run["criterion"]["_name"]}
    return {**names, **asdict(spec.config), "waitk": run["task"]["waitk"]}


def repair(folder: Path, suffix: str = "") -> None:
    """fairseq writes the first file of a save atomically and copies it to the rest, so a torn one has a twin."""
    files = [path for path in folder.glob("checkpoint*.pt") if path.stem.endswith(suffix)]
    torn = [path for path in files if not zipfile.is_zipfile(path)]
    if not torn:
        return
    whole = sorted(
        (Checkpoint(path) for path in files if path not in torn), key=lambda found: -found.updates
    )
    for path in torn:
        twins = whole
        if path.name == f"checkpoint_best{suffix}.pt":
            twins = [found for found in whole if _was_best(found)]
        elif path.name != f"checkpoint_last{suffix}.pt" and not path.name.startswith(
            "checkpoint.best_"
        ):
            continue
        if not twins:
            raise InputError(
                f"{path} is not a whole checkpoint, and {folder} has none to restore it from."
            )
        logger.warning(
            f"{path} was cut off while being saved; restoring it from {twins[0].path.name}"
        )
        with staged(path) as draft:
            shutil.copyfile(twins[0].path, draft)


def _was_best(checkpoint: Checkpoint) -> bool:
    extra = checkpoint.state["extra_state"]
    return extra.get("val_loss") is not None and extra["val_loss"] == extra.get("best")
