"""From a search's tokens to words and sentences, with their times and confidences."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from slt_fairseq.decoding.beam import Hypothesis
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.inference.results import Alternative, Gloss, Sentence, Word
from slt_fairseq.text.tokenizer import SPACE, Tokenizer


@dataclass(frozen=True)
class Wording:
    """Frames are numbered from the start of the recording."""

    tokenizer: Tokenizer
    features: FeatureSpec

    @property
    def separator(self) -> str:
        return "" if self.tokenizer.unspaced else " "

    def words(
        self, tokens: Sequence[int], log_probs: Sequence[float], ended: bool, first: int, read: int
    ) -> list[Word]:
        """The words that no later token can change.

        Their sentence began with frame `first`, and `read` frames have been read.
        """
        texts = self.tokenizer.whole_words(tokens, ended)
        confidences = self._confidences(texts, tokens, log_probs)
        time_ms = self.features.time_ms(read)
        sentence_ms = first * self.features.frame_ms
        return [
            Word(text, time_ms, sentence_ms, confidence)
            for text, confidence in zip(texts, confidences)
        ]

    def final_words(self, best: Hypothesis, frames: range, read: int) -> list[Word]:
        """All words of the sentence that was signed in `frames`."""
        words = self.words(best.tokens[:-1], best.log_probs, True, frames.start, read)
        if not best.spans:
            return words
        return [self._gloss(word, frames[slice(*span)]) for word, span in zip(words, best.spans)]

    def sentence(self, found: Sequence[Hypothesis], frames: range) -> Sentence:
        alternatives = [Alternative(self.tokenizer.decode(one.tokens), one) for one in found]
        start_ms = frames.start * self.features.frame_ms
        return Sentence(start_ms, self.features.time_ms(frames.stop), alternatives)

    def _gloss(self, word: Word, frames: range) -> Gloss:
        start_ms = frames.start * self.features.frame_ms
        end_ms = frames.stop * self.features.frame_ms
        # A windowed feature describes the middle of its window.
        shift_ms = self.features.lag_ms / 2
        return replace(Gloss(**vars(word)), start_ms=start_ms + shift_ms, end_ms=end_ms + shift_ms)

    def _confidences(
        self, words: Sequence[str], tokens: Sequence[int], log_probs: Sequence[float]
    ) -> list[float]:
        """For each word, the product of the probabilities of the tokens that spell it."""
        if self.tokenizer.kind == "word" and not self.tokenizer.unspaced:
            return [math.exp(log_prob) for log_prob in log_probs[: len(words)]]
        pieces = self.tokenizer.vocabulary.decode(tokens)
        piece_ends = list(accumulate(map(_letter_count, pieces)))
        confidences = []
        start = 0
        for word in words:
            end = start + _letter_count(word)
            first = bisect_right(piece_ends, start)
            while first and not _letter_count(pieces[first - 1]):  # a space leads its word
                first -= 1
            last = bisect_left(piece_ends, end)
            confidences.append(math.exp(sum(log_probs[first : last + 1])))
            start = end
        return confidences


def _letter_count(text: str) -> int:
    return len(text) - text.count(" ") - text.count(SPACE)
