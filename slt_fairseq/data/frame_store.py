"""Writing clips end to end into one file, in a way that can go on after a kill."""

import hashlib
import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.leaks import Content

_RECORD = struct.Struct("<16sq32sq")  # a digest of the clip's origin, then its Content


def _key(origin: str) -> bytes:
    return hashlib.sha256(origin.encode(errors="surrogatepass")).digest()[:16]


class FrameStore:
    """A journal notes each clip once it is written. A later run passes over those it finds."""

    def __init__(self, path: Path, journal: Path, width: int, dtype: np.dtype) -> None:
        for file in (path, journal):
            file.touch()
        self._frames = path.open("r+b")
        self._journal = journal.open("r+b")
        self._dtype = dtype
        self._frame_bytes = width * dtype.itemsize
        self._bytes_found = path.stat().st_size
        self._clip_count = 0
        self.frame_count = 0
        self.reused = 0

    def add(self, origin: Callable[[], str], read: Callable[[], np.ndarray]) -> Content:
        """Append a clip. `origin` must change whenever the (frames, width) of `read` would."""
        content = self._noted(_key(origin()))
        if content is None:
            frames = self._converted(read())
            key = _key(origin())  # anew: a clip can change what frames are
            content = self._noted(key) or self._write(key, frames)
        else:
            self.reused += 1
        self._clip_count += 1
        self.frame_count += content.frames
        return content

    def _noted(self, key: bytes) -> Content | None:
        if not self._bytes_found:
            return None
        self._journal.seek(self._clip_count * _RECORD.size)
        record = self._journal.read(_RECORD.size)
        if len(record) < _RECORD.size or not record.startswith(key):
            return None
        content = Content(*_RECORD.unpack(record)[1:])
        end = (self.frame_count + content.frames) * self._frame_bytes
        return content if end <= self._bytes_found else None

    def _converted(self, frames: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            stored = np.ascontiguousarray(frames, self._dtype)
        if self._dtype != frames.dtype and np.isinf(stored).any():
            raise InputError(
                f"the clip has the value {np.nanmax(np.abs(frames)):g}, but --store "
                f"{self._dtype.name} holds none above {np.finfo(self._dtype).max:g}."
            )
        return stored

    def _write(self, key: bytes, frames: np.ndarray) -> Content:
        if self._bytes_found:
            self.finish()
        content = Content.of(frames)
        self._frames.write(frames.data)
        self._frames.flush()
        self._journal.write(_RECORD.pack(key, *content))
        self._journal.flush()
        return content

    def finish(self) -> None:
        """Drop what an earlier run wrote beyond the clips that were added in this one."""
        self._journal.truncate(self._journal.seek(self._clip_count * _RECORD.size))
        self._frames.truncate(self._frames.seek(self.frame_count * self._frame_bytes))
        self._bytes_found = 0

    def close(self) -> None:
        self._frames.close()
        self._journal.close()
