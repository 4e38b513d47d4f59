"""What a checkpoint says about its model, besides the weights."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import torch

from slt_fairseq.checkpoint.configs import config_from_plain, config_to_plain, require_known
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.data.description import Description
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.spelling import gloss_spelling, own_spelling
from slt_fairseq.features.frames import MAX_FRAMES
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes

FORMAT_VERSION = 2
KEY = "slt_fairseq"  # in fairseq's task state

_ALWAYS_ALLOWED_MS = 60_000  # for one sentence, however short the training clips were
_STRUCTURED = ("corpus", "config", "sizes")  # every other field of a spec is stored as it is


@dataclass(frozen=True)
class ModelSpec:
    """Everything but the weights that it takes to translate."""

    corpus: Description
    config: NetworkConfig
    sizes: Sizes
    longest_clip: int  # in frames, over the training set
    beam: int = Search.beam
    lenpen: float = Search.lenpen
    sentence_finder: dict[str, torch.Tensor] | None = None  # its weights, from `slt endless`
    ctc_weight: float = Search.ctc_weight
    policy: str | None = None  # what `--live` streams by, such as "waitk:2"
    seen_sentences: str = ""  # hashes of the training sentences; empty if unknown
    translates: bool = True  # False for a recogniser, which was trained on glosses alone
    consensus: int = Search.consensus  # for whole clips, unless a beam is asked for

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
        **others: Any,
    ) -> Search:
        """The checkpoint's own beam search, except for those given."""
        if not self.translates:
            raise InputError(
                "this model was trained on glosses alone, so it has no text to search for. "
                "`slt translate` and fairseq-generate write its glosses."
            )
        others.setdefault("max_len", 2 * self.corpus.longest_text + 10)
        weight = self.ctc_weight if ctc_weight is None else ctc_weight
        return Search(
            beam=self.beam if beam is None else beam,
            lenpen=self.lenpen if lenpen is None else lenpen,
            ctc_weight=weight,
            spelling=self.spelling if weight else (),
            **others,
        )

    @property
    def longest_sentence(self) -> int:
        """The most frames that are taken for one sentence, unless the user insists."""
        always_allowed = int(_ALWAYS_ALLOWED_MS / self.sizes.frame_ms)
        return min(max(3 * self.longest_clip, always_allowed), MAX_FRAMES)

    def require_signing(self, purpose: str) -> None:
        if self.corpus.features.glosses is not None:
            raise InputError(
                f"this model reads glosses, a sentence at a time, and {purpose} needs one that "
                "reads signing. `slt translate` takes a file with a sentence a line."
            )

    def should_split(self, frames: int, endless: bool | None) -> bool:
        """Whether to look for sentences. Raises if a recording is neither split nor short."""
        splits_by_default = self.sentence_finder is not None and frames > 1.5 * self.longest_clip
        split = splits_by_default if endless is None else endless
        if not split:
            self.require_one_sentence(frames, any_length=endless is False)
        return split

    def require_one_sentence(self, frames: int, any_length: bool) -> None:
        frame_seconds = self.sizes.frame_ms / 1000
        if frames > MAX_FRAMES:
            limit = f"one sentence can have at most {MAX_FRAMES:,} frames"
        elif frames > self.longest_sentence and not any_length:
            limit = f"the longest training clip lasted {self.longest_clip * frame_seconds:.0f} s"
        else:
            return
        if self.corpus.features.glosses is not None:
            raise InputError(
                f"there are {frames:,} glosses, and the longest training sentence had "
                f"{self.longest_clip}. Give one sentence at a time. Up to {MAX_FRAMES:,} glosses "
                "can be translated as one with --one-sentence (endless=False)."
            )
        way = "use --endless (endless=True)"
        if self.sentence_finder is None:
            way = f"run `slt endless CKPT --prepared DIR` once, and {way}"
        raise InputError(
            f"the recording lasts {frames * frame_seconds:.0f} s, and {limit}. "
            f"To split it into sentences, {way}. "
            "To translate it as one, use --one-sentence (endless=False)."
        )

    def to_plain(self) -> dict[str, Any]:
        """Only types that `torch.load(weights_only=True)` takes."""
        sizes = asdict(self.sizes)
        del sizes["points"]  # the corpus's description has them
        return {
            "format_version": FORMAT_VERSION,
            "corpus": self.corpus.to_plain(),
            **config_to_plain(self.config),
            "sizes": sizes,
            **{name: getattr(self, name) for name in _simple_fields()},
        }

    @classmethod
    def from_task_state(cls, state: Any) -> "ModelSpec":
        """A setting that an older file lacks gets its default."""
        if not isinstance(state, dict) or KEY not in state:
            raise InputError("this is not a checkpoint of the sign_to_text task.")
        try:
            return cls._from_plain(state[KEY])
        except (KeyError, TypeError) as error:
            raise InputError(
                f"this release cannot read its description ({error}). "
                "It is damaged, or needs a newer slt-fairseq."
            ) from None

    @classmethod
    def _from_plain(cls, plain: dict[str, Any]) -> "ModelSpec":
        if plain["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format version {plain['format_version']}, "
                f"but this release reads up to {FORMAT_VERSION}. Upgrade slt-fairseq."
            )
        config = config_from_plain(plain)
        parts = ["format_version", *_STRUCTURED, *config_to_plain(config)]
        require_known(plain, [*parts, *_simple_fields()])
        require_known(plain["sizes"], [field.name for field in fields(Sizes)])
        corpus = Description.from_plain(plain["corpus"])
        sizes = Sizes(**plain["sizes"], points=corpus.features.points)
        simple = {name: plain[name] for name in _simple_fields() if name in plain}
        return cls(corpus, config, sizes, **simple)


def _simple_fields() -> list[str]:
    return [field.name for field in fields(ModelSpec) if field.name not in _STRUCTURED]
