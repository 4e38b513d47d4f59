"""Averaging the checkpoints of one training."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.writing import write_checkpoint
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import checkpoint_to_write, claimed

CHECKPOINTS = "checkpoints"  # where `slt train` keeps them, in its folder
NEWEST = 5  # checkpoints taken from a folder
_SAVED_BY_TRAINING = re.compile(r"checkpoint(\d+|_\d+_\d+|_last|\.best_.*)\.pt")


def average_checkpoints(
    paths: Iterable[Path | str] | Path | str, out: Path | str, overwrite: bool = False
) -> list[Path]:
    """Write the mean of the weights of one training's checkpoints, and return those used.

    A folder stands for the five newest checkpoints in it. Copies of one checkpoint count once.
    The search settings are those of the first checkpoint.
    """
    out = checkpoint_to_write(out)
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files = [file for path in paths for file in _files_at(Path(path))]
    with claimed(out, inputs=files, overwrite=overwrite):
        checkpoints = _without_copies(map(Checkpoint, files))
        if len(checkpoints) < 2:
            raise InputError(
                "an average takes at least two different checkpoints. `slt train` keeps five, and "
                "fairseq-train does with --save-interval-updates N --keep-interval-updates 5."
            )
        first = checkpoints[0]
        for other in checkpoints[1:]:
            with located(f"{other.path} does not match {first.path}"):
                _require_same_run(first, other)
        base = dict(first.state)
        base.pop("last_optimizer_state", None)  # it belongs to none of the averaged weights
        write_checkpoint(out, first.spec, _mean_weights(checkpoints), base)
    return [checkpoint.path for checkpoint in checkpoints]


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / CHECKPOINTS).is_dir():
        path = path / CHECKPOINTS
    saved = [file for file in sorted(path.iterdir()) if _SAVED_BY_TRAINING.fullmatch(file.name)]
    by_update = {Checkpoint(file).updates: file for file in saved}
    newest = sorted(by_update, reverse=True)
    last = path / "checkpoint_last.pt"
    if last.exists():
        # Higher counts are left from before a reset, or before a return to an earlier checkpoint.
        reached = Checkpoint(last).updates
        by_update[reached] = last
        newest = [update for update in newest if update <= reached]
    return [by_update[update] for update in newest[:NEWEST]]


def _without_copies(checkpoints: Iterable[Checkpoint]) -> list[Checkpoint]:
    """The last and the best checkpoint are often copies of a numbered one."""
    kept: list[Checkpoint] = []
    for checkpoint in checkpoints:
        if not any(_is_copy(checkpoint, other) for other in kept):
            kept.append(checkpoint)
    return kept


def _is_copy(first: Checkpoint, second: Checkpoint) -> bool:
    ours = first.weights()
    theirs = second.weights()
    if first.updates != second.updates or ours.keys() != theirs.keys():
        return False
    return all(torch.equal(value, theirs[name]) for name, value in ours.items())


def _require_same_run(first: Checkpoint, other: Checkpoint) -> None:
    other.spec.corpus.require_same_interface(first.spec.corpus, "the first one's")
    if other.spec.config != first.spec.config or other.spec.sizes != first.spec.sizes:
        raise InputError("it is another model.")
    if first.run_id and other.run_id:
        is_same = first.run_id == other.run_id
    else:
        has_marks = first.is_from_training and other.is_from_training
        is_same = has_marks and _marks(first) == _marks(other)
    if not is_same:
        raise InputError(
            "it comes from another training, and the mean of two trainings' weights translates "
            "nothing. To combine them, give them as an ensemble: A.pt:B.pt."
        )


def _marks(checkpoint: Checkpoint) -> list[Any]:
    """What tells trainings apart where they have no id."""
    run = checkpoint.state["cfg"]
    return [
        checkpoint.spec.corpus.fingerprint,
        run["common"]["seed"],
        run["optimization"]["lr"],
        run["criterion"]["_name"],
        run["task"].get("waitk"),
        Path(run["checkpoint"]["save_dir"]).name,
    ]


def _mean_weights(checkpoints: list[Checkpoint]) -> dict[str, torch.Tensor]:
    versions = [checkpoint.weights() for checkpoint in checkpoints]
    mean = dict(versions[0])
    for name, value in mean.items():
        if value.is_floating_point():
            stacked = torch.stack([weights[name].double() for weights in versions])
            mean[name] = stacked.mean(0).to(value)
    for checkpoint in checkpoints:
        checkpoint.require_intact()
    return mean
