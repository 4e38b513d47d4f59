"""Reading checkpoints, without fairseq."""

import os
import pickle
from pathlib import Path
from typing import Any

import torch

from slt_fairseq.checkpoint.locating import MODEL_FILE
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.checkpoint.writing import WEIGHTS_PREFIX, bare_state, write_checkpoint
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import claimed, staged
from slt_fairseq.nn.fast_linear import use_fast_linears
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network


class Checkpoint:
    """One version of a file, which stays readable when training swaps in the next.

    Its tensors are mapped, and so are read from the disk only when they are used.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        with located(path):
            self.state, self._status = _load_one_version(self.path)
            task_state = self.state.get("task_state") if isinstance(self.state, dict) else None
            self.spec = ModelSpec.from_task_state(task_state)

    @property
    def updates(self) -> int:
        return int(self.state["optimizer_history"][-1]["num_updates"])

    @property
    def run_id(self) -> str | None:
        """Equal in all checkpoints of one training. The first release wrote none."""
        return self.state.get("extra_state", {}).get("run_id")

    @property
    def is_from_training(self) -> bool:
        """Whether it holds a training's settings. An exported or imported model does not."""
        return "criterion" in self.state["cfg"]

    def weights(self, prefix: str = "") -> dict[str, torch.Tensor]:
        """The network's tensors whose names begin with `prefix`, named without it."""
        self.require_intact()
        prefix = WEIGHTS_PREFIX + prefix
        return {
            name.removeprefix(prefix): value
            for name, value in self.state["model"].items()
            if name.startswith(prefix)
        }

    def network(self) -> Network:
        """In float32, ready for inference. The caller's random state is left alone."""
        weights = self.weights()
        with located(self.path), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network = build_network(self.spec.config, self.spec.sizes)
            try:
                network.load_state_dict(weights)
            except RuntimeError as error:
                detail = str(error).splitlines()[-1].strip()
                raise InputError(f"its weights do not fit its settings. {detail}") from None
        self.require_intact()
        return use_fast_linears(network).eval().requires_grad_(False)

    def save(self, path: Path | str, spec: ModelSpec) -> None:
        """Write these weights with another description, over this file or to a new one."""
        with claimed(path), staged(path) as draft:
            is_in_place = Path(path).resolve() == self.path.resolve()
            if is_in_place and self.path.exists() and not _is_same(self.path.stat(), self._status):
                raise InputError(f"{path} was replaced meanwhile, so nothing was written to it.")
            write_checkpoint(draft, spec, self.weights(), self.state)
            self.require_intact()
            written = draft.stat()
        if is_in_place:
            self._status = written

    def save_weights(self, path: Path | str, spec: ModelSpec) -> None:
        """Write a new file that translates as this one does, but cannot resume its training."""
        base = bare_state(self.state["cfg"]["model"], self.updates, self.run_id)
        write_checkpoint(path, spec, self.weights(), base)

    def require_intact(self) -> None:
        """Refuse to go on if a program, such as `cp`, has written into the mapped file."""
        try:
            now = self.path.stat()
        except FileNotFoundError:
            return  # a removed file stays mapped
        if os.path.samestat(now, self._status) and not _is_same(now, self._status):
            raise InputError(f"{self.path} was overwritten while in use. Run the command again.")


def _is_same(first: os.stat_result, second: os.stat_result) -> bool:
    is_unchanged = first.st_size == second.st_size and first.st_mtime_ns == second.st_mtime_ns
    return os.path.samestat(first, second) and is_unchanged


def _load_one_version(path: Path) -> tuple[Any, os.stat_result]:
    """torch opens the path more than once, and another file may take its place in between."""
    if path.is_dir():
        raise InputError(_instead_of_folder(path))
    if not path.is_file():
        raise InputError("there is no such file.")
    while True:
        before = path.stat()
        try:
            state = _load(path)
        except InputError:
            if _is_same(before, path.stat()):
                raise
            continue
        if _is_same(before, path.stat()):
            return state, before


def _instead_of_folder(folder: Path) -> str:
    likeliest = [folder / name for name in (MODEL_FILE, "checkpoint_best.pt")]
    for file in [*likeliest, *sorted(folder.glob("*.pt"))]:
        if file.is_file():
            return f"this is a folder. Name a checkpoint in it, such as {file}."
    return "this is a folder, and it holds no checkpoint."


def _load(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise InputError(
            "the file holds more than tensors and plain values, so opening it could run code."
        ) from None
    except PermissionError as error:
        raise InputError(f"{error.strerror}.") from None
    except (RuntimeError, EOFError, OSError, ValueError):
        raise InputError("this is not a whole checkpoint.") from None
