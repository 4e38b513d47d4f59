"""Reading checkpoints without fairseq, and the part of them that this package writes."""

import pickle
from pathlib import Path
from typing import Any

import torch

from slt_fairseq.checkpoint.spec import KEY, ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import staged
from slt_fairseq.nn.fast_linear import use_fast_linears
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network

WEIGHTS_PREFIX = "network."


class Checkpoint:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        with located(path):
            self.state = _load(self.path)
            self.spec = ModelSpec.from_task_state(
                self.state.get("task_state") if isinstance(self.state, dict) else None
            )

    @property
    def updates(self) -> int:
        return int(self.state["optimizer_history"][-1]["num_updates"])

    def weights(self, prefix: str = "") -> dict[str, torch.Tensor]:
        prefix = WEIGHTS_PREFIX + prefix
        return {
            name.removeprefix(prefix): value
            for name, value in self.state["model"].items()
            if name.startswith(prefix)
        }

    def save(self, path: Path, spec: ModelSpec) -> None:
        with staged(path) as draft:
            torch.save({**self.state, "task_state": {KEY: spec.to_plain()}}, draft)

    def network(self) -> Network:
        """In float32, ready for inference. The caller's random state is left alone."""
        with located(self.path), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network = build_network(self.spec.config, self.spec.sizes)
            network.load_state_dict(self.weights())
        return use_fast_linears(network).eval().requires_grad_(False)


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError("there is no such file.")
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise InputError(
            "the file holds more than tensors and plain values, so opening it could run code."
        ) from None
    except (RuntimeError, EOFError, OSError):
        raise InputError("this is not a whole checkpoint.") from None
