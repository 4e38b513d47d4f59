"""One connection's side of the protocol that docs/live.md describes. It knows nothing of sockets."""

import io
import json
import struct
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.images import read_image
from slt_fairseq.inference.translator import Stream, Translator, Word

Message = dict[str, Any]
_TIME = struct.Struct("<d")
_MAX_SIDE = 2048  # pixels; a small message can unpack into a huge picture


class Captions:
    def __init__(
        self, translator: Translator, new_stream: Callable[[], Stream], pictures: bool
    ) -> None:
        self._features, self._stream = translator.spec.corpus.features, new_stream()
        self._unspaced = translator.spec.corpus.tokenizer.unspaced
        self._pictures = translator.reader.feature_stream() if pictures else None
        self._fps = (
            translator.reader.extractor.fps if pictures and translator.reader.extractor else None
        )
        self._first_ms: float | None = None

    @property
    def finished(self) -> bool:
        return self._stream.finished

    @property
    def read_ms(self) -> float:
        return self._features.time_ms(self._stream.frames) if self._stream.frames else 0.0

    def greeting(self) -> Message:
        features = self._features
        return {
            "type": "ready",
            "width": features.width,
            "frame_ms": features.frame_ms,
            "fps": self._fps,
            "unspaced": self._unspaced,
        }

    def answer(self, message: str | bytes) -> Message:
        """Every message gets one answer. One that is refused changes nothing."""
        try:
            words = (
                self._finish(message)
                if isinstance(message, str)
                else self._stream.push(self._frames(message))
            )
        except InputError as error:
            return {"type": "error", "message": str(error)}
        return {
            "type": "done" if self.finished else "words",
            "words": list(map(asdict, words)),
            "read_ms": self.read_ms,
        }

    def _frames(self, message: bytes) -> Any:
        if self._pictures is None:
            size = 4 * self._features.width
            if len(message) % size:
                raise InputError(
                    f"{len(message)} bytes are not whole frames of {self._features.width} float32 values."
                )
            return np.frombuffer(message, "<f4").reshape(-1, self._features.width)
        if len(message) <= _TIME.size or not np.isfinite(time_ms := _TIME.unpack_from(message)[0]):
            raise InputError(
                "a picture's message is its time in milliseconds as a float64, then a JPEG or PNG."
            )
        picture = read_image(
            io.BytesIO(message[_TIME.size :]), "the picture", ("JPEG", "PNG"), _MAX_SIDE
        )
        self._first_ms = time_ms if self._first_ms is None else self._first_ms
        return self._pictures.push(picture, (time_ms - self._first_ms) / 1000)

    def _finish(self, message: str) -> list[Word]:
        try:
            is_finish = len(message) < 100 and json.loads(message) == {"type": "finish"}
        except ValueError:
            is_finish = False
        if not is_finish:
            raise InputError('the only text message is {"type": "finish"}.')
        return (
            self._stream.push(self._pictures.finish()) if self._pictures else []
        ) + self._stream.finish()
