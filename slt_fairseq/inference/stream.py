"""Words from frames that are still arriving."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.decoding.session import WholeSentence, advance, drafts
from slt_fairseq.features.glosses import gloss_frames, unknown_glosses
from slt_fairseq.inference.plan import Plan
from slt_fairseq.inference.results import Sentence, Word
from slt_fairseq.inference.signer import FirstSigning
from slt_fairseq.sentences.events import Cutter, Event

logger = logging.getLogger(__name__)


@dataclass
class _Sentence:
    """A session, and its place in the recording. Times count the recording's frames."""

    session: WholeSentence
    start: int
    arrivals: list[int] = field(default_factory=list)  # when the session got each of its frames
    end: int = 0  # when it was told that no more would come
    tokens_seen: int = 0
    words_committed: int = 0

    def commit(self, words: list[Word]) -> list[Word]:
        """Of all its whole words so far, those that are new."""
        new = words[self.words_committed :]
        self.words_committed += len(new)
        return new


class Stream:
    """Commits whole words, and never takes one back. It keeps nothing of a finished sentence.

    `Translator.stream` makes one. To run several side by side, `queue` each one's frames and call
    `advance_streams`; `push`, `finish` and `replay` do that for one.
    """

    def __init__(
        self,
        plan: Plan,
        cutter: Cutter | None = None,
        any_length: bool = False,
    ) -> None:
        self.finished = False
        self.frames = 0  # read so far
        self.on_sentence: Callable[[Sentence], None] | None = None  # is handed each as it ends
        self._new_session = plan.new_session
        self._spec = plan.spec
        self._wording = plan.wording
        self._device = plan.device
        self._cutter = cutter
        self._signing = FirstSigning(plan.spec.corpus.features)
        self._any_length = any_length
        self._sentences: deque[_Sentence] = deque()  # with words still to commit
        self._draft: list[str] | None = None

    def push(self, frames: Any) -> list[Word]:
        """Read (frames, width) or one (width,) frame. Returns the words that they commit.

        A model that translates glosses takes them as a string. A refused push changes nothing.
        """
        self.queue(frames)
        return advance_streams([self])[0]

    def finish(self) -> list[Word]:
        """End the source. Returns the remaining words."""
        self.close()
        return advance_streams([self])[0]

    def replay(self, clip: Any) -> list[Word]:
        """Push a whole clip and finish."""
        self.queue(clip)
        return self.finish()

    def queue(self, frames: Any) -> None:
        """Take frames as `push` does, but leave their translation to `advance_streams`."""
        self._require_open()
        features = self._spec.corpus.features
        if features.glosses is not None and isinstance(frames, str):
            for gloss in unknown_glosses(frames, features):
                logger.warning("the model does not know %s.", gloss)
            frames = gloss_frames(frames, features)
        checked = features.checked(frames, "the pushed array", chunk=True)
        if not len(checked):
            return
        if self._cutter is None:
            self._spec.require_one_sentence(self.frames + len(checked), self._any_length)
        self._signing.push(checked)
        values = torch.tensor(checked, device=self._device)
        if self._cutter is None:
            first = self.frames
            self.frames += len(values)
            self._read(first, values, range(first + 1, self.frames + 1))
            return
        for events in self._cutter.push(values, self._is_complete):
            self.frames += 1
            self._follow(events)

    def close(self) -> None:
        """End the source as `finish` does, but leave the last words to `advance_streams`."""
        self._require_open()
        self.finished = True
        self._signing.close()
        if self._cutter is not None:
            self._follow(self._cutter.finish())
        self._end_sentence()

    @property
    def draft(self) -> list[str]:
        """The model's present guess at the words after the committed ones. They may still change.

        It is worked out when asked for, and is empty in a stream without a policy.
        """
        return draft_streams([self])[0]

    @property
    def notice(self) -> str | None:
        """Says so while nobody has signed yet. Until somebody does, no word is committed."""
        return self._signing.notice()

    def _has_seen_signing(self) -> bool:
        return self._signing.after is not None and self._signing.after <= self.frames

    def _require_open(self) -> None:
        if self.finished:
            raise InputError("this stream has finished. Start another with Translator.stream().")

    def _open_sentence(self) -> _Sentence | None:
        if self._sentences and not self._sentences[-1].session.ended:
            return self._sentences[-1]
        return None

    def _is_complete(self) -> bool:
        """Whether the model has finished the sentence under way, by its frames so far."""
        sentence = self._open_sentence()
        if sentence is None or not self._has_seen_signing():
            return False
        return sentence.session.is_complete()

    def _follow(self, events: Iterable[Event]) -> None:
        for event in events:
            if event is None:
                self._end_sentence()
            else:
                number, frame = event
                self._read(number, frame[None], [self.frames])

    def _read(self, first: int, frames: Tensor, arrivals: Iterable[int]) -> None:
        sentence = self._open_sentence()
        if sentence is None:
            sentence = _Sentence(self._new_session(), first)
            self._sentences.append(sentence)
        sentence.session.push(frames)
        sentence.arrivals += arrivals

    def _end_sentence(self) -> None:
        sentence = self._open_sentence()
        if sentence is None:
            return
        sentence.session.end()
        sentence.end = self.frames
        if not self._has_seen_signing():
            self._sentences.pop()

    def _collect(self) -> list[Word]:
        """The words that the sessions have completed since the last time."""
        self._draft = None
        words = []
        for sentence in self._sentences:
            words += self._written_meanwhile(sentence)
            if sentence.session.done:
                words += self._last_words(sentence)
        while self._sentences and self._sentences[0].session.done:
            self._sentences.popleft()
        return words

    def _written_meanwhile(self, sentence: _Sentence) -> list[Word]:
        """Each word gets the time of the frame that completed it, however frames were chunked."""
        session = sentence.session
        words = []
        for frames, tokens in groupby(session.frames_read[sentence.tokens_seen :]):
            sentence.tokens_seen += len(list(tokens))
            written = session.tokens[: sentence.tokens_seen]
            read = max(sentence.arrivals[frames - 1], self._signing.after or 0)
            whole = self._wording.words(written, session.log_probs, False, sentence.start, read)
            words += sentence.commit(whole)
        return words

    def _last_words(self, sentence: _Sentence) -> list[Word]:
        found = sentence.session.found
        signed = range(sentence.start, sentence.start + len(sentence.arrivals))
        if self.on_sentence is not None:
            self.on_sentence(self._wording.sentence(found, signed))
        return sentence.commit(self._wording.final_words(found[0], signed, sentence.end))

    def _sentence_to_draft(self) -> _Sentence | None:
        """The one under way, unless its draft is known already."""
        if self._draft is not None or not self._has_seen_signing():
            return None
        return self._open_sentence()

    def _keep_draft(self, sentence: _Sentence, guess: list[int]) -> None:
        words = self._wording.tokenizer.whole_words(sentence.session.tokens + guess, ended=True)
        self._draft = words[sentence.words_committed :]


def advance_streams(streams: Iterable[Stream]) -> list[list[Word]]:
    """Translate what the streams have queued. Returns the words that each one commits.

    Streams of one `Translator` share each matrix product, and write what each would write alone.
    """
    streams = list(streams)
    if len(set(streams)) < len(streams):
        raise InputError("advance_streams was given the same stream twice.")
    active = [stream for stream in streams if stream._has_seen_signing()]
    advance(sentence.session for stream in active for sentence in stream._sentences)
    return [stream._collect() for stream in streams]


def draft_streams(streams: Iterable[Stream]) -> list[list[str]]:
    """Each stream's `draft`. Streams of one `Translator` work theirs out together."""
    streams = list(streams)
    unknown = {stream: sentence for stream in streams if (sentence := stream._sentence_to_draft())}
    guesses = drafts([sentence.session for sentence in unknown.values()])
    for (stream, sentence), guess in zip(unknown.items(), guesses):
        stream._keep_draft(sentence, guess)
    return [list(stream._draft or []) for stream in streams]
