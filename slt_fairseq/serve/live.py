"""A live session, on /features or /video: each message gets one answer."""

import io
import struct
import time

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.images import read_image
from slt_fairseq.inference.results import Sentence
from slt_fairseq.serve import answers
from slt_fairseq.serve.answers import Message
from slt_fairseq.serve.link import Link, parsed
from slt_fairseq.serve.model import ServedModel

_TIME = struct.Struct("<d")
_MAX_SIDE = 2048  # pixels; a small message can unpack into a huge picture
_FRAMES_A_STEP = 64  # between steps, other sessions get their turn and this one can be ended
_BEHIND_MS = 1000


async def converse(link: Link, model: ServedModel) -> None:
    session = await link.work(LiveSession, link, model)
    await link.send(session.greeting())
    debt_ms = 0.0  # how much longer the work has taken than the signing that it was spent on
    while not session.finished:
        message = await link.receive()
        started = time.monotonic()
        read_before = session.read_ms
        answer = await session.answer(message)
        work_ms = 1000 * (time.monotonic() - started)
        debt_ms = max(0.0, debt_ms + work_ms - (session.read_ms - read_before))
        await link.send({**answer, "behind": debt_ms > _BEHIND_MS})


class LiveSession:
    def __init__(self, link: Link, model: ServedModel) -> None:
        self._link = link
        self._model = model
        self._features = model.translator.spec.corpus.features
        self._stream = model.new_stream()
        self._sentences: list[Sentence] = []  # ended since the last answer
        self._stream.on_sentence = self._sentences.append
        self._pictures = None
        if link.path == "/video":
            model.require_video()
            self._pictures = model.translator.reader.feature_stream()
        self._first_ms: float | None = None

    @property
    def finished(self) -> bool:
        return self._stream.finished

    @property
    def read_ms(self) -> float:
        return self._features.time_ms(self._stream.frames) if self._stream.frames else 0.0

    def greeting(self) -> Message:
        extractor = self._model.translator.reader.extractor
        greeting = self._model.greeting()
        greeting["fps"] = extractor.fps if extractor and self._pictures else None
        if self._model.most_frames is not None:
            greeting["longest_ms"] = self._model.most_frames * self._features.frame_ms
            greeting["advice"] = answers.TEACH_SENTENCES
        return greeting

    async def answer(self, message: str | bytes) -> Message:
        """A message that is refused changes nothing."""
        is_last = isinstance(message, str)
        try:
            frames = await self._link.work(self._frames_in, message)
        except InputError as error:
            return answers.error(error)
        words = []
        for start in range(0, max(len(frames), 1), _FRAMES_A_STEP):
            end = start + _FRAMES_A_STEP
            new_words, draft = await self._model.stepper.advance(
                self._stream,
                frames[start:end],
                is_last and end >= len(frames),
                self._link.wants_draft and end >= len(frames),
            )
            words += new_words
        answer = answers.progress(words, self._sentences, self.read_ms, is_last)
        self._sentences.clear()
        if self._link.wants_draft:
            answer["draft"] = draft
        if is_last and self._notices():
            answer["notice"] = answers.as_sentences(self._notices())
        return answer | answers.sighting(frames, self._features.points)

    def _notices(self) -> set[str]:
        notices = set(self._pictures.notices) if self._pictures else set()
        if self._stream.notice:
            notices.add(self._stream.notice)
        return notices

    def _frames_in(self, message: str | bytes) -> np.ndarray:
        """Returns (frames, width), which the stream will take."""
        if isinstance(message, str):
            return self._last_frames(message)
        if self._pictures is None:
            frames = self._checked(self._values_in(message))
        else:
            frames = self._checked(self._pictures.push(*self._picture_in(message)))
        self._model.require_room_for(self._stream.frames + len(frames))
        return frames

    def _last_frames(self, message: str) -> np.ndarray:
        if parsed(message) != {"type": "finish"}:
            raise InputError('the only text message is {"type": "finish"}.')
        frames = self._checked(self._pictures.finish() if self._pictures else [])
        if self._model.most_frames is None:
            return frames
        return frames[: self._model.most_frames - self._stream.frames]  # finishing never fails

    def _checked(self, frames: object) -> np.ndarray:
        return self._features.checked(frames, "the message", chunk=True)

    def _values_in(self, message: bytes) -> np.ndarray:
        width = self._features.width
        if len(message) % (4 * width):
            raise InputError(
                f"{len(message)} bytes are not whole frames of {width} float32 values."
            )
        return np.frombuffer(message, "<f4").reshape(-1, width)

    def _picture_in(self, message: bytes) -> tuple[np.ndarray, float]:
        """The picture, and its time in seconds since the first."""
        time_ms = _TIME.unpack_from(message)[0] if len(message) > _TIME.size else np.nan
        if not np.isfinite(time_ms):
            raise InputError(
                "a picture's message is its time in milliseconds as a float64, then a JPEG or PNG."
            )
        file = io.BytesIO(message[_TIME.size :])
        picture = read_image(file, "the picture", ("JPEG", "PNG"), _MAX_SIDE)
        if self._first_ms is None:
            self._first_ms = time_ms
        return picture, (time_ms - self._first_ms) / 1000
