"""Writing checkpoints, whole or not at all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from slt_fairseq.checkpoint.spec import KEY, ModelSpec
from slt_fairseq.common.files import staged

WEIGHTS_PREFIX = "network."


def write_state(path: Path | str, state: Mapping[str, Any]) -> None:
    """Write fairseq's dictionary of a checkpoint."""
    # Given a path and not a file, torch would hide the cause of a failed write.
    with staged(path) as draft, draft.open("wb") as file:
        torch.save(state, file)


def write_checkpoint(
    path: Path | str,
    spec: ModelSpec,
    weights: Mapping[str, torch.Tensor],
    base: Mapping[str, Any],
) -> None:
    """Write a network's `state_dict` with its description.

    `base` is the rest of fairseq's dictionary, such as another checkpoint's `state`.
    """
    model = {WEIGHTS_PREFIX + name: value for name, value in weights.items()}
    write_state(path, {**base, "model": model, "task_state": {KEY: spec.to_plain()}})


def bare_state(model: Mapping[str, Any], updates: int, run_id: str | None = None) -> dict[str, Any]:
    """The least `base` that fairseq loads: no optimiser, and no setting that names a file.

    `model` is the section of that name in fairseq's configuration.
    """
    history = {
        "criterion_name": "",
        "optimizer_name": "",
        "lr_scheduler_state": {},
        "num_updates": updates,
    }
    return {
        "args": None,
        "cfg": {"model": dict(model), "task": {"_name": "sign_to_text", "data": ""}},
        "optimizer_history": [history],
        "extra_state": {"run_id": run_id, "train_iterator": {"epoch": 1}},
    }
