"""Words from frames that are still arriving."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.decoding.offline import WholeSentence
from slt_fairseq.decoding.session import Session
from slt_fairseq.sentences.cutter import Event, SentenceCutter


@dataclass(frozen=True)
class Word:
    text: str  # a character, for a language without spaces
    time_ms: float  # how much of the recording had been read when it was committed
    sentence_ms: float = 0.0  # when its sentence began, which also tells sentences apart


class Stream:
    """Commits whole words, and never takes one back. It keeps nothing of a finished sentence.

    `Translator.stream` makes one.
    """

    def __init__(
        self,
        new_session: Callable[[], Session | WholeSentence],
        spec: ModelSpec,
        device: torch.device,
        cutter: SentenceCutter | None = None,
        any_length: bool = False,
    ) -> None:
        self.finished = False
        self.frames = 0  # read so far
        self._new_session, self._spec, self._device, self._cutter = (
            new_session,
            spec,
            device,
            cutter,
        )
        self._any_length = any_length
        self._session: Session | WholeSentence | None = None
        self._sentence_ms, self._committed = 0.0, 0

    def push(self, frames: Any) -> list[Word]:
        """Read (frames, width) or one (width,) frame. Returns the words that they commit.

        A push that is refused changes nothing.
        """
        self._require_open()
        frames = self._spec.corpus.features.checked(frames, "the pushed array", chunk=True)
        if self._cutter is None:
            self._spec.require_one_sentence(self.frames + len(frames), self._any_length)
        words = []
        for frame in torch.tensor(frames, device=self._device):
            self.frames += 1
            words += self._follow(
                self._cutter.push(frame) if self._cutter else [(self.frames - 1, frame)]
            )
        return words

    def finish(self) -> list[Word]:
        """End the source. Returns the remaining words."""
        self._require_open()
        self.finished = True
        return self._follow(self._cutter.finish() if self._cutter else [None])

    def replay(self, clip: Any) -> list[Word]:
        """Push a whole clip and finish."""
        return self.push(clip) + self.finish()

    def _require_open(self) -> None:
        if self.finished:
            raise InputError("this stream has finished. Start another with Translator.stream().")

    def _follow(self, events: Iterable[Event]) -> list[Word]:
        words = []
        for event in events:
            if event is not None:
                words += self._read(*event)
            elif self._session is not None:
                self._session.finish()
                words += self._new_words(self._session.tokens, ended=True)
                self._session = None
        return words

    def _read(self, number: int, frame: torch.Tensor) -> list[Word]:
        if self._session is None:
            self._session, self._committed = self._new_session(), 0
            self._sentence_ms = number * self._spec.corpus.features.frame_ms
        written = len(self._session.tokens)
        self._session.push(frame)
        return (
            self._new_words(self._session.tokens, ended=False)
            if len(self._session.tokens) > written
            else []
        )

    def _new_words(self, tokens: list[int], ended: bool) -> list[Word]:
        corpus = self._spec.corpus
        texts = corpus.tokenizer.whole_words(tokens, ended)[self._committed :]
        self._committed += len(texts)
        return [
            Word(text, corpus.features.time_ms(self.frames), self._sentence_ms) for text in texts
        ]
