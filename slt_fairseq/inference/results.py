"""What translating gives: timed words, the sentences that they form, and one result an input."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slt_fairseq.decoding.beam import Hypothesis


@dataclass(frozen=True)
class Word:
    text: str  # a character, for a language without spaces
    time_ms: float  # how much of the recording had been read when it was committed
    sentence_ms: float = 0.0  # when its sentence began, which also tells sentences apart
    # Its probability after the words before it. The last digits depend on the batch.
    confidence: float = field(default=1.0, compare=False)


@dataclass(frozen=True)
class Gloss(Word):
    """A recognised sign, with the part of the recording in which the CTC head marks it."""

    start_ms: float = 0.0
    end_ms: float = 0.0


@dataclass(frozen=True)
class Alternative:
    """An entry of an n-best list."""

    text: str
    hypothesis: Hypothesis = field(repr=False)

    @property
    def score(self) -> float:
        """What the search ranks by: the log-probability over the length penalty, or agreement."""
        return self.hypothesis.score

    @property
    def confidence(self) -> float:
        return _mean_probability(self.hypothesis.log_probs)


@dataclass(frozen=True)
class Sentence:
    start_ms: float  # when it was signed
    end_ms: float
    alternatives: list[Alternative]  # best first; as many as `nbest` asked for

    @property
    def text(self) -> str:
        return self.alternatives[0].text

    @property
    def confidence(self) -> float:
        return self.alternatives[0].confidence

    def to_plain(self) -> dict[str, Any]:
        plain = {
            "text": self.text,
            "start_ms": self.start_ms,
            "end_ms": self.end_ms,
            "confidence": self.confidence,
        }
        if len(self.alternatives) > 1:
            plain["alternatives"] = [
                {"text": option.text, "score": option.score, "confidence": option.confidence}
                for option in self.alternatives
            ]
        return plain


@dataclass
class Translation:
    """The result for one input. With an `error`, it has no words."""

    name: str
    path: Path | None = None  # of the recording, if it is a file or a folder
    separator: str = " "  # between words; empty for a language without spaces
    words: list[Word] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    duration_ms: float = 0.0
    streamed: bool = False  # whether a policy committed words before their sentence ended
    notice: str | None = None  # what the user should know, such as that nobody signs
    error: str | None = None

    @property
    def text(self) -> str:
        return self.separator.join(word.text for word in self.words)

    @property
    def confidence(self) -> float:
        """The geometric mean of its tokens' probabilities, or 0 if it has no sentence."""
        best = [sentence.alternatives[0].hypothesis for sentence in self.sentences]
        return _mean_probability([value for found in best for value in found.log_probs])

    def to_plain(self) -> dict[str, Any]:
        """Its entry in `slt translate --format json`."""
        plain: dict[str, Any] = {"file": self.name, "text": self.text}
        if self.error:
            return {**plain, "error": self.error}
        if self.notice:
            plain["notice"] = self.notice
        plain["duration_ms"] = self.duration_ms
        plain["confidence"] = self.confidence
        plain["words"] = [vars(word).copy() for word in self.words]
        plain["sentences"] = [sentence.to_plain() for sentence in self.sentences]
        return plain


def _mean_probability(log_probs: list[float]) -> float:
    return math.exp(sum(log_probs) / len(log_probs)) if log_probs else 0.0
