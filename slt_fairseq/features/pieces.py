"""A video's features on disk in pieces, which any core can make and which outlast a kill."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from slt_fairseq.features.frames import checked_frames
from slt_fairseq.features.origin import Origin, read_origin, write_features
from slt_fairseq.features.recordings import Recording

PIECE = 100  # frames. A shorter piece, which may be empty, is the last one


class StoredRecording(Recording):
    """Another recording's frames, each piece of which is made only once."""

    def __init__(self, recording: Recording, origin: Origin, folder: Path) -> None:
        """Pieces lie in a folder of their own below `folder`, named by all that decides them."""
        self._recording = recording
        self._origin = origin
        self.folder = folder / origin.key
        self.notices: set[str] = set()

    def length(self) -> int:
        return self._recording.length()

    def chunks(self, first: int = 0) -> Iterator[np.ndarray]:
        for piece in count(first // PIECE):
            frames = self._read(piece)
            wanted = frames[max(first - piece * PIECE, 0) :]
            if len(wanted):
                yield wanted.reshape(len(wanted), -1)
            if len(frames) < PIECE:
                return

    def missing(self, first: int = 0, stop: int | None = None) -> list[int]:
        """The pieces that are yet to be made for these frames, or for all from `first` on."""
        last = self.length() if stop is None else stop - 1
        pieces = range(first // PIECE, last // PIECE + 1)
        return [piece for piece in pieces if not self._path(piece).exists()]

    def make(self, pieces: range) -> Iterator[None]:
        """Make consecutive pieces in one pass. Yields after each frame, so that it can be ended."""
        first = pieces.start * PIECE
        layout = self._origin.extractor.points
        rows = (row for chunk in self._recording.chunks(first) for row in chunk)
        for piece in pieces:
            frames: list[np.ndarray] = []
            for row in islice(rows, PIECE):
                number = piece * PIECE + len(frames)
                frames.append(checked_frames(row[None], "the clip", first=number, points=layout))
                yield
            origin = replace(self._origin, notices=frozenset(self._recording.notices))
            write_features(self._path(piece), frames, origin)

    def _read(self, piece: int) -> np.ndarray:
        path = self._path(piece)
        if not path.exists() or read_origin(path) is None:  # a power cut can leave it torn
            for _ in self.make(range(piece, piece + 1)):
                pass
        origin = read_origin(path)
        assert origin is not None
        self.notices.update(origin.notices)
        return np.asarray(np.load(path))

    def _path(self, piece: int) -> Path:
        return self.folder / f"piece-{piece:06}.npy"
