"""What the rules may know about a corpus and the machine."""

from dataclasses import dataclass
from typing import Literal

from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.frames import FeatureSpec


@dataclass(frozen=True)
class Profile:
    """Every figure is of the training set."""

    features: FeatureSpec
    clips: int
    mean_frames: float
    mean_words: float  # characters, in a language without spaces
    distinct_texts: int
    has_glosses: bool  # as labels, beside the text
    text_is_glosses: bool  # the text names the signs, in their order
    has_sentence_embeddings: bool
    has_gpu: bool

    @classmethod
    def of(cls, folder: PreparedFolder, has_gpu: bool) -> "Profile":
        corpus = folder.description
        train = folder.split("train")
        word_counts = [len(corpus.tokenizer.words(text)) for text in train.texts]
        glossed = [entry for entry in train.entries if entry.gloss]
        alike = sum(entry.gloss.casefold() == entry.text.casefold() for entry in glossed)
        return cls(
            features=corpus.features,
            clips=len(train),
            mean_frames=float(train.lengths.mean()),
            mean_words=sum(word_counts) / len(train),
            distinct_texts=len(set(train.texts)),
            has_glosses=bool(corpus.glosses.symbols),
            text_is_glosses=alike > 0.9 * len(glossed),
            has_sentence_embeddings=train.sentence_embeddings is not None,
            has_gpu=has_gpu,
        )

    @property
    def source(self) -> Literal["features", "keypoints", "glosses"]:
        if self.features.glosses is not None:
            return "glosses"
        return "features" if self.features.points is None else "keypoints"

    @property
    def frame_ms(self) -> float:
        return self.features.frame_ms

    def updates_for(self, epochs: float, batch_size: int = 32) -> int:
        """The updates that go through the corpus this often, in whole hundreds."""
        batches = -(-self.clips // batch_size)
        return max(1, round(epochs * batches / 100)) * 100
