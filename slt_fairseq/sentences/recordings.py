"""Uncut recordings to learn from: real stretches where a corpus has them, and joined clips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from slt_fairseq.data.passages import Piece
from slt_fairseq.data.prepared import Split
from slt_fairseq.sentences.measuring import FrameMeasures
from slt_fairseq.sentences.rests import Rests, zero_if_missing

_SECONDS = 30  # of one recording, at least
_REAL = 0.6  # share of recordings that are real stretches, where there are enough
_ENOUGH_NEIGHBOURS = 200  # with fewer pairs of neighbouring clips, that share falls
_NO_PAUSE = 0.35  # share of joined clips that the next one follows at once
_STRETCH = 0.25  # the most that a recording is slowed down or sped up
_GLIDES = 0.2  # share of recordings whose clips glide into each other
_LIKE_SIGNING = 0.75  # share of its neighbours' movement from which a gap is not taken for rest
_KEPT_PIECES = 2048  # that need not be read and selected again
REST = -1


class Recording(NamedTuple):
    frames: np.ndarray  # (frames, width), as `FrameMeasures.select` gives them
    sentences: np.ndarray  # (frames,): the number of each frame's sentence, or REST


class _Part(NamedTuple):
    frames: np.ndarray
    is_sentence: bool


class Recordings:
    """Draws recordings of half a minute, each of one signer."""

    def __init__(
        self,
        split: Split,
        frame_ms: float,
        measures: FrameMeasures,
        rests: Sequence[np.ndarray],
        seed: int,
    ) -> None:
        self._split = split
        self._shortest = split.lengths.min()
        self._measures = measures
        self._length = _SECONDS * 1000 / frame_ms
        self._random = np.random.default_rng(seed)
        self._read = lru_cache(_KEPT_PIECES)(self._read_piece)
        recorded = [self._select(rest) for rest in rests]
        self._rests = Rests(frame_ms, measures.empty, recorded, self._random)
        self._clips_of: dict[str, list[Piece]] = defaultdict(list)
        for index, entry in enumerate(split.entries):
            self._clips_of[entry.signer].append(Piece(index, entry.frames))
        self._starts = []  # of real stretches: every clip that something follows
        for stretch in self._real_stretches():
            for place, piece in enumerate(stretch[:-1]):
                if piece.clip is not None:
                    self._starts.append((stretch, place))

    def draw(self) -> Recording:
        real_share = _REAL * min(1, len(self._starts) / _ENOUGH_NEIGHBOURS)
        source = self._real() if self._random.random() < real_share else self._joined()
        frames = []
        sentences: list[int] = []
        for number, part in enumerate(source):
            frames.append(part.frames)
            sentences += [number if part.is_sentence else REST] * len(part.frames)
            if len(sentences) >= self._length:
                break
        speed = 1 + self._random.uniform(-_STRETCH, _STRETCH)
        return _resample(Recording(np.concatenate(frames), np.array(sentences)), speed)

    def _real(self) -> Iterator[_Part]:
        while True:
            stretch, place = self._starts[self._random.integers(len(self._starts))]
            for number in range(place, len(stretch)):
                yield _Part(self._read(stretch[number]), stretch[number].clip is not None)

    def _joined(self) -> Iterator[_Part]:
        random = self._random
        signer = self._split.entries[random.integers(len(self._split))].signer
        clips = self._clips_of[signer]

        def draw_clip() -> np.ndarray:
            return self._read(clips[random.integers(len(clips))])

        # In a real recording nothing jumps, so a finder must not count on that.
        glides = random.random() < _GLIDES
        clip = draw_clip()
        while True:
            yield _Part(clip, True)
            before = clip
            if random.random() > _NO_PAUSE:
                before = self._rests.pause(clip, draw_clip)
                yield _Part(before, False)
            clip = draw_clip()
            if glides:
                clip = self._rests.glide(before[-1], clip)

    def _real_stretches(self) -> Iterator[list[Piece]]:
        """The clips and gaps of each passage, broken where a gap seems to hold signing."""
        for passage in self._split.passages:
            stretch: list[Piece] = []
            for place, piece in enumerate(passage.pieces):
                around = passage.pieces[max(0, place - 1) : place + 2]
                if piece.clip is None and self._holds_signing(piece, around):
                    yield stretch
                    stretch = []
                else:
                    stretch.append(piece)
            yield stretch

    def _holds_signing(self, gap: Piece, around: Sequence[Piece]) -> bool:
        """A table may leave sentences out. Part of such a gap moves as the clips beside it do."""
        if gap.length < self._shortest:
            return False
        clips = [_movement(self._read(piece)) for piece in around if piece.clip is not None]
        window = min([gap.length, *map(len, clips)])
        liveliest = sliding_window_view(_movement(self._read(gap)), window).mean(1).max()
        return liveliest > _LIKE_SIGNING * min((clip.mean() for clip in clips), default=0.0)

    def _read_piece(self, piece: Piece) -> np.ndarray:
        return self._select(self._split.piece_frames(piece))

    def _select(self, frames: np.ndarray) -> np.ndarray:
        return self._measures.select(torch.tensor(frames)).numpy()


def _movement(frames: np.ndarray) -> np.ndarray:
    """(frames,): how far each frame lies from the one before it."""
    changes = np.diff(frames, axis=0, prepend=frames[:1])
    return np.nansum(np.abs(changes), 1)


def _resample(recording: Recording, speed: float) -> Recording:
    """Interpolate, but never across a sentence's edge, or between a point and its absence."""
    frames, sentences = recording
    places = np.arange(0, len(frames) - 1, speed)
    low = places.astype(int)
    shares = np.where(sentences[low] == sentences[low + 1], places - low, 0).astype(np.float32)
    resampled = frames[low]
    changes = zero_if_missing(frames[low + 1] - resampled)
    changes *= shares[:, None]
    resampled += changes
    return Recording(resampled, sentences[low])
