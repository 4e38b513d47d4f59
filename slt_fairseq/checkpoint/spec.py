"""What a checkpoint says about its model, besides the weights."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import torch

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.data.description import Description
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.spelling import gloss_spelling, own_spelling
from slt_fairseq.features.frames import MAX_FRAMES
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes

FORMAT_VERSION = 2


KEY = "slt_fairseq"  # in fairseq's task state


_ALWAYS_ALLOWED_MS = 60_000  # for one sentence, however short the training clips were


def network_config(settings: Any, simultaneous: bool) -> NetworkConfig:
    """Pick the network's own fields out of an object that has them as attributes."""
    kind = SimultaneousConfig if simultaneous else NetworkConfig
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})


@dataclass(frozen=True)
class ModelSpec:
    """Everything but the weights that it takes to translate."""

    corpus: Description
    config: NetworkConfig
    sizes: Sizes
    longest_clip: int  # in frames, over the training set
    beam: int = Search.beam
    lenpen: float = Search.lenpen
    sentence_finder: dict[str, torch.Tensor] | None = (
        None  # its weights, once `slt endless` has trained one
    )
    ctc_weight: float = Search.ctc_weight
    policy: str | None = None  # what `--live` streams by, such as "waitk:2"

    @property
    def simultaneous(self) -> bool:
        return isinstance(self.config, SimultaneousConfig)

    @property
    def ctc_labels(self) -> str | None:
        """What the CTC head was trained on: "gloss" or "text". None if there is no head."""
        if self.config.ctc_head == "text":
            return "text"
        return "gloss" if self.config.ctc_head == "auto" and self.sizes.glosses else None

    @cached_property
    def spelling(self) -> tuple[int, ...]:
        """Each token's symbol in the CTC head. Raises if the head does not spell the text."""
        with located("a CTC weight needs a model whose CTC head spells the text"):
            if self.ctc_labels is None:
                raise InputError("this one has no such head.")
            if self.ctc_labels == "text":
                return own_spelling(self.corpus.tokenizer.vocabulary)
            return gloss_spelling(self.corpus.tokenizer, self.corpus.glosses)

    @property
    def can_decode_jointly(self) -> bool:
        """Whether a search may give the CTC head a weight."""
        try:
            return bool(self.spelling)
        except InputError:
            return False

    def search(
        self,
        beam: int | None = None,
        lenpen: float | None = None,
        ctc_weight: float | None = None,
        **others: int,
    ) -> Search:
        """The checkpoint's own search settings, except for those given."""
        others.setdefault("max_len", 2 * self.corpus.longest_text + 10)
        weight = self.ctc_weight if ctc_weight is None else ctc_weight
        return Search(
            beam=self.beam if beam is None else beam,
            lenpen=self.lenpen if lenpen is None else lenpen,
            ctc_weight=weight,
            spelling=self.spelling if weight else (),
            **others,
        )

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
        elif not any_length and frames > max(
            3 * self.longest_clip, _ALWAYS_ALLOWED_MS / self.sizes.frame_ms
        ):
            limit = f"the longest training clip lasted {self.longest_clip * self.sizes.frame_ms / 1000:.0f} s"
        else:
            return
        way = (
            "run `slt endless CKPT --prepared DIR` once, and "
            if self.sentence_finder is None
            else ""
        )
        raise InputError(
            f"the recording lasts {frames * self.sizes.frame_ms / 1000:.0f} s, and {limit}. "
            f"To split it into sentences, {way}use --endless (endless=True). "
            "To translate it as one, use --one-sentence (endless=False)."
        )

    def to_plain(self) -> dict[str, Any]:
        sizes = asdict(self.sizes)
        del sizes["points"]  # the corpus's description has them
        return {
            "format_version": FORMAT_VERSION if self.sizes.points or self.ctc_weight else 1,
            "corpus": self.corpus.to_plain(),
            "simultaneous": self.simultaneous,
            "network": asdict(self.config),
            "sizes": sizes,
            "longest_clip": self.longest_clip,
            "sentence_finder": self.sentence_finder,
            "beam": self.beam,
            "lenpen": self.lenpen,
            "ctc_weight": self.ctc_weight,
            "policy": self.policy,
        }

    @classmethod
    def from_task_state(cls, state: Any) -> "ModelSpec":
        if not isinstance(state, dict) or KEY not in state:
            raise InputError("this is not a checkpoint of the sign_to_text task.")
        plain = state[KEY]
        if plain["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format version {plain['format_version']}, but this release reads up to "
                f"{FORMAT_VERSION}. Upgrade slt-fairseq."
            )
        config = (SimultaneousConfig if plain["simultaneous"] else NetworkConfig)(
            **plain["network"]
        )
        corpus = Description.from_plain(plain["corpus"])
        others = {
            name: plain[name] for name in ("longest_clip", "beam", "lenpen", "sentence_finder")
        }
        sizes = Sizes(**plain["sizes"], points=corpus.features.points)
        others["ctc_weight"] = plain.get("ctc_weight", 0.0)
        others["policy"] = plain.get("policy")
        return cls(corpus, config, sizes, **others)
