"""What a model must know about its corpus. A prepared folder stores it, and checkpoints copy it."""

import base64
from dataclasses import asdict, dataclass, field
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.text.tokenizer import Normalizer, Tokenizer, Vocabulary


@dataclass(frozen=True)
class Description:
    features: FeatureSpec
    tokenizer: Tokenizer
    glosses: Vocabulary  # without symbols if the corpus has no glosses
    longest_text: int  # in tokens, over the training set
    fingerprint: str  # of the clips and labels of train and dev
    # For each split, how many of its clips an earlier split has too.
    leaks: dict[str, int] = field(default_factory=dict, hash=False)

    @property
    def leak_warning(self) -> str | None:
        """What must be said beside every score on this corpus."""
        if not self.leaks:
            return None
        counts = " and ".join(f"{count} of {name}" for name, count in self.leaks.items())
        return (
            f"The corpus was prepared with --allow-leaks: some clips ({counts}) are in another "
            "split too, so scores on it do not show how well new signing is translated."
        )

    def to_plain(self) -> dict[str, Any]:
        """Only types that JSON and `torch.load(weights_only=True)` both take."""
        plain = {
            "features": self.features.to_plain(),
            "text": {
                "tokens": self.tokenizer.kind,
                "unspaced": self.tokenizer.unspaced,
                "normalization": asdict(self.tokenizer.normalize),
                "longest": self.longest_text,
            },
            "fingerprint": self.fingerprint,
            "vocabularies": {
                "text": list(self.tokenizer.vocabulary.symbols),
                "gloss": list(self.glosses.symbols),
                "sentencepiece": base64.b64encode(self.tokenizer.sentencepiece).decode(),
            },
        }
        if self.leaks:
            plain["leaks"] = dict(self.leaks)
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Description":
        text = plain["text"]
        vocabularies = plain["vocabularies"]
        tokenizer = Tokenizer(
            text["tokens"],
            text["unspaced"],
            Normalizer(**text["normalization"]),
            Vocabulary(tuple(vocabularies["text"])),
            base64.b64decode(vocabularies["sentencepiece"]),
        )
        return cls(
            FeatureSpec.from_plain(plain["features"]),
            tokenizer,
            Vocabulary(tuple(vocabularies["gloss"])),
            text["longest"],
            plain["fingerprint"],
            plain.get("leaks", {}),
        )

    def require_same_features(self, corpus: "Description") -> None:
        """Refuse a corpus whose frames are not what this model was trained on."""
        ours = self.features
        theirs = corpus.features
        if ours.glosses != theirs.glosses:
            raise InputError(
                f"its source is {_source(ours)}, but the corpus has another: {_source(theirs)}."
            )
        if ours.width != theirs.width:
            raise InputError(
                f"it was trained on feature width {ours.width}, but the corpus has {theirs.width}."
            )
        if ours.points != theirs.points:
            raise InputError(
                f"it was trained on {ours.points or 'features other than key points'}, "
                f"but the corpus has {theirs.points or 'other features'}."
            )
        if ours.extractor and theirs.extractor:
            made_by = ExtractorSpec.from_plain(theirs.extractor)
            ExtractorSpec.from_plain(ours.extractor).require_same(made_by, "it was trained on")

    def require_same_frames(self, corpus: "Description") -> None:
        """Refuse a corpus whose frames or frame rate are not this model's."""
        self.require_same_features(corpus)
        if self.features.frame_ms != corpus.features.frame_ms:
            raise InputError(
                f"it was trained on {self.features.frame_ms:g} ms a frame, "
                f"but the corpus has {corpus.features.frame_ms:g}."
            )

    def require_same_interface(self, corpus: "Description", whose: str = "the corpus's") -> None:
        """Refuse a corpus whose frames, frame rate or tokens are not this model's."""
        self.require_same_frames(corpus)
        ours = self.tokenizer
        theirs = corpus.tokenizer
        if ours.kind != theirs.kind or ours.vocabulary != theirs.vocabulary:
            raise InputError(
                f"its vocabulary differs from {whose}: {_difference(ours, theirs)}. "
                "Only folders prepared from the same training text share one."
            )


def _source(features: FeatureSpec) -> str:
    if features.glosses is None:
        return "signing"
    return f"a vocabulary of {len(features.glosses)} glosses"


def _difference(ours: Tokenizer, theirs: Tokenizer) -> str:
    if _tokens(ours) != _tokens(theirs):
        return f"it has {_tokens(ours)}, not {_tokens(theirs)}"
    own = sorted(set(ours.vocabulary.symbols) - set(theirs.vocabulary.symbols))
    return f"only it has {own[0]!r}" if own else "it has the same tokens in another order"


def _tokens(tokenizer: Tokenizer) -> str:
    return f"{len(tokenizer.vocabulary.symbols)} {tokenizer.kind} tokens"
