"""Reading checkpoints without fairseq, and the part of them that this package writes."""

import pickle
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch

from slt_fairseq.data.clip import MAX_FRAMES
from slt_fairseq.data.description import Description
from slt_fairseq.decoding.beam import Search
from slt_fairseq.errors import InputError, located
from slt_fairseq.files import staged
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network

FORMAT_VERSION = 1
KEY = "slt_fairseq"  # in fairseq's task state
WEIGHTS_PREFIX = "network."
_ALWAYS_ALLOWED_MS = 60_000  # for one sentence, however short the training clips were


def network_config(settings: Any, simultaneous: bool) -> NetworkConfig:
    """Pick the network's own fields out of an object that has them as attributes."""
    kind = SimultaneousConfig if simultaneous else NetworkConfig
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})


@dataclass(frozen=True)
class Card:
    """Everything but the weights that it takes to translate."""

    corpus: Description
    config: NetworkConfig
    sizes: Sizes
    longest_clip: int  # in frames, over the training set
    beam: int = Search.beam
    lenpen: float = Search.lenpen
    sentence_finder: dict[str, torch.Tensor] | None = None  # its weights, once `slt endless` has trained one

    @property
    def simultaneous(self) -> bool:
        return isinstance(self.config, SimultaneousConfig)

    def search(self, beam: int | None = None, lenpen: float | None = None, **others: int) -> Search:
        """The checkpoint's own search settings, except for those given."""
        others.setdefault("max_len", 2 * self.corpus.longest_text + 10)
        return Search(self.beam if beam is None else beam, self.lenpen if lenpen is None else lenpen, **others)

    def should_split(self, frames: int, endless: bool | None) -> bool:
        """Whether to look for sentences in a recording. Raises if it is too long for one and cannot be split."""
        splits_by_default = self.sentence_finder is not None and frames > 1.5 * self.longest_clip
        split = splits_by_default if endless is None else endless
        if not split:
            self.require_one_sentence(frames, any_length=endless is False)
        return split

    def require_one_sentence(self, frames: int, any_length: bool) -> None:
        if frames > MAX_FRAMES:
            limit = f"one sentence can have at most {MAX_FRAMES:,} frames"
        elif not any_length and frames > max(3 * self.longest_clip, _ALWAYS_ALLOWED_MS / self.sizes.frame_ms):
            limit = f"the longest training clip lasted {self.longest_clip * self.sizes.frame_ms / 1000:.0f} s"
        else:
            return
        way = "run `slt endless CKPT --prepared DIR` once, and " if self.sentence_finder is None else ""
        raise InputError(
            f"the recording lasts {frames * self.sizes.frame_ms / 1000:.0f} s, and {limit}. "
            f"To split it into sentences, {way}use --endless (endless=True). "
            "To translate it as one, use --one-sentence (endless=False)."
        )

    def to_plain(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "corpus": self.corpus.to_plain(),
            "simultaneous": self.simultaneous,
            "network": asdict(self.config),
            "sizes": asdict(self.sizes),
            "longest_clip": self.longest_clip,
            "sentence_finder": self.sentence_finder,
            "beam": self.beam,
            "lenpen": self.lenpen,
        }

    @classmethod
    def from_task_state(cls, state: Any) -> "Card":
        if not isinstance(state, dict) or KEY not in state:
            raise InputError("this is not a checkpoint of the sign_to_text task.")
        plain = state[KEY]
        if plain["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format version {plain['format_version']}, but this release reads up to "
                f"{FORMAT_VERSION}. Upgrade slt-fairseq."
            )
        config = (SimultaneousConfig if plain["simultaneous"] else NetworkConfig)(**plain["network"])
        corpus = Description.from_plain(plain["corpus"])
        others = {name: plain[name] for name in ("longest_clip", "beam", "lenpen", "sentence_finder")}
        return cls(corpus, config, Sizes(**plain["sizes"]), **others)


class Checkpoint:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        with located(path):
            self.state = _load(self.path)
            self.card = Card.from_task_state(self.state.get("task_state") if isinstance(self.state, dict) else None)

    @property
    def updates(self) -> int:
        return int(self.state["optimizer_history"][-1]["num_updates"])

    def weights(self, prefix: str = "") -> dict[str, torch.Tensor]:
        prefix = WEIGHTS_PREFIX + prefix
        return {
            name.removeprefix(prefix): value for name, value in self.state["model"].items() if name.startswith(prefix)
        }

    def save(self, path: Path, card: Card) -> None:
        with staged(path) as draft:
            torch.save({**self.state, "task_state": {KEY: card.to_plain()}}, draft)

    def network(self) -> Network:
        """In float32, ready for inference. The caller's random state is left alone."""
        with located(self.path), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network = build_network(self.card.config, self.card.sizes)
            network.load_state_dict(self.weights())
        return network.eval().requires_grad_(False)


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError("there is no such file.")
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise InputError("the file holds more than tensors and plain values, so opening it could run code.") from None
    except (RuntimeError, EOFError, OSError):
        raise InputError("this is not a whole checkpoint.") from None
