"""What a model must know about its corpus. A prepared folder stores it, and checkpoints copy it."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractor import Extractor
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.text.tokenizer import Normalizer, Tokenizer, Vocabulary


@dataclass(frozen=True)
class Description:
    features: FeatureSpec
    tokenizer: Tokenizer
    glosses: Vocabulary  # without symbols if the corpus has no glosses
    longest_text: int  # in tokens, over the training set
    fingerprint: str  # of the clips and labels of train and dev

    def to_plain(self) -> dict[str, Any]:
        """Only types that JSON and `torch.load(weights_only=True)` both take."""
        return {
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

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Description":
        text, vocabularies = plain["text"], plain["vocabularies"]
        tokenizer = Tokenizer(
            text["tokens"],
            text["unspaced"],
            Normalizer(**text["normalization"]),
            Vocabulary(tuple(vocabularies["text"])),
            base64.b64decode(vocabularies["sentencepiece"]),
        )
        glosses = Vocabulary(tuple(vocabularies["gloss"]))
        return cls(
            FeatureSpec.from_plain(plain["features"]),
            tokenizer,
            glosses,
            text["longest"],
            plain["fingerprint"],
        )

    def require_same_features(self, corpus: "Description") -> None:
        """Refuse a corpus whose frames are not what this model was trained on."""
        ours, theirs = self.features, corpus.features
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
            Extractor.from_plain(ours.extractor).require_same(
                Extractor.from_plain(theirs.extractor), "it was trained on"
            )

    def require_same_interface(self, corpus: "Description") -> None:
        """Refuse a corpus whose frames, frame rate or tokens are not this model's."""
        self.require_same_features(corpus)
        ours, theirs = self.features.frame_ms, corpus.features.frame_ms
        if ours != theirs:
            raise InputError(
                f"it was trained on {ours:g} ms a frame, but the corpus has {theirs:g}."
            )
        own, other = self.tokenizer, corpus.tokenizer
        if (own.kind, own.vocabulary) != (other.kind, other.vocabulary):
            raise InputError(
                f"its vocabulary ({len(own.vocabulary.symbols)} {own.kind} tokens) is not the corpus's "
                f"({len(other.vocabulary.symbols)} {other.kind} tokens). Use the folder it was trained on."
            )
