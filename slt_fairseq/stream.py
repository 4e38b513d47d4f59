"""Words from frames that are still arriving."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from slt_fairseq.data.clip import MAX_FRAMES, checked_frames
from slt_fairseq.data.description import Description
from slt_fairseq.decoding.session import Session
from slt_fairseq.errors import InputError


@dataclass(frozen=True)
class Word:
    text: str  # a character, for a language without spaces
    time_ms: float  # how much of the recording had been read when it was committed


class Stream:
    """Commits whole words, and never takes one back. `Translator.stream` makes one."""

    def __init__(self, session: Session, corpus: Description) -> None:
        self.words: list[Word] = []
        self.finished = False
        self._session, self._corpus = session, corpus
        self._frames = 0

    @property
    def text(self) -> str:
        """All the words so far."""
        return ("" if self._corpus.tokenizer.unspaced else " ").join(word.text for word in self.words)

    def push(self, frames: Any) -> list[Word]:
        """Read (frames, width) or one (width,) frame. Returns the words that they commit.

        A push that is refused changes nothing.
        """
        self._require_open()
        known = len(self.words)
        for frame in torch.tensor(self._checked(frames), device=self._session.device):
            written = len(self._session.tokens)
            self._session.push(frame)
            self._frames += 1
            if len(self._session.tokens) > written:
                self._commit()
        return self.words[known:]

    def finish(self) -> list[Word]:
        """End the source. Returns the remaining words."""
        self._require_open()
        known, self.finished = len(self.words), True
        self._session.finish()
        self._commit()
        return self.words[known:]

    def replay(self, clip: Any) -> "Stream":
        """Push a whole clip and finish."""
        self.push(clip)
        self.finish()
        return self

    def _require_open(self) -> None:
        if self.finished:
            raise InputError("this stream has finished. Start another with Translator.stream().")

    def _checked(self, frames: Any) -> np.ndarray:
        width = self._corpus.features.width
        frames = checked_frames(frames, "the pushed array", width, chunk=True)
        if self._frames + len(frames) > MAX_FRAMES:
            raise InputError(f"one sentence can have at most {MAX_FRAMES:,} frames.")
        return frames

    def _commit(self) -> None:
        texts = self._corpus.tokenizer.whole_words(self._session.tokens, self.finished)[len(self.words) :]
        self.words += [Word(text, self._corpus.features.time_ms(self._frames)) for text in texts]
