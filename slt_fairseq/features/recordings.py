"""An open recording, which gives any run of its frames of features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractors import PictureExtractor, PoseExtractor
from slt_fairseq.features.frames import MAX_FRAMES
from slt_fairseq.features.resampling import resampled
from slt_fairseq.features.sources import PictureSource, PoseSource
from slt_fairseq.features.stream import FeatureStream

_CHUNK = 1024  # frames of a mapped file that are in memory at once


class Recording(ABC):
    notices: set[str]  # what the user should know about the frames that were read

    @abstractmethod
    def length(self) -> int:
        """About how many frames there are, told without making them."""

    @abstractmethod
    def chunks(self, first: int = 0) -> Iterator[np.ndarray]:
        """The frames from this one on, unchecked, in pieces that come as soon as they exist."""

    def frames(self, first: int, count: int | None) -> np.ndarray:
        """Up to `count` frames, or all from `first` on, unchecked."""
        if (count or self.length() - first) > MAX_FRAMES:
            raise InputError(f"the clip is past the limit of {MAX_FRAMES:,} frames.")
        rows = (row for chunk in self.chunks(first) for row in chunk)
        return np.array(list(islice(rows, count or MAX_FRAMES + 1)))

    @property
    def bytes_held(self) -> int:
        return 0


class LoadedRecording(Recording):
    """Frames that come all at once."""

    def __init__(
        self, load: Callable[[], np.ndarray], notices: set[str], is_mapped: bool = False
    ) -> None:
        """A map is made anew for each read, since the pages that it has read count as memory."""
        self._load = load
        self._is_mapped = is_mapped
        self._array: np.ndarray | None = None
        self.notices = notices

    def array(self) -> np.ndarray:
        if self._array is not None:
            return self._array
        array = np.atleast_1d(self._load())
        if not self._is_mapped:
            self._array = array
        return array

    def length(self) -> int:
        return len(self.array())

    def chunks(self, first: int = 0) -> Iterator[np.ndarray]:
        array = self.array()
        if array.ndim == 1 or array.size == 0:  # whole, for the error to describe
            yield array
            return
        for start in range(first, len(array), _CHUNK):
            yield array[start : start + _CHUNK]

    def frames(self, first: int, count: int | None) -> np.ndarray:
        array = self.array()
        if array.ndim == 1:
            return array
        return array[first:] if count is None else array[first : first + count]

    @property
    def bytes_held(self) -> int:
        return 0 if self._is_mapped else self.array().nbytes


def pose_recording(
    source: PoseSource, extractor: PoseExtractor, expected_by: str
) -> LoadedRecording:
    def load() -> np.ndarray:
        poses = extractor.read(source)
        extractor.spec.require_same(extractor.spec_of(poses), expected_by)
        frames = extractor.frames(poses)
        if poses.fps == extractor.spec.fps:
            return frames
        timed = ((number, number / poses.fps) for number in range(len(frames)))
        return frames[list(resampled(timed, extractor.spec.fps))]

    return LoadedRecording(load, source.notices)


class FilmedRecording(Recording):
    """Frames that are made from pictures as these are decoded."""

    def __init__(self, source: PictureSource, extractor: PictureExtractor) -> None:
        self._source = source
        self._extractor = extractor
        self.notices = source.notices

    def length(self) -> int:
        spec = self._extractor.spec
        frames = (self._source.seconds() * 1000 - spec.lag_ms) / spec.frame_ms
        return max(1, math.ceil(frames - 0.01))

    def chunks(self, first: int = 0) -> Iterator[np.ndarray]:
        spec = self._extractor.spec
        first_tick = first * spec.stride
        self._extractor.load()
        extractor = self._extractor.for_recording(self._source, first_tick)
        stream = FeatureStream(extractor, first, extractor.batch)
        for picture, time in self._source.pictures(first_tick / spec.fps, extractor.square_pixels):
            yield from self._as_chunks(stream.push(picture, time), stream)
        yield from self._as_chunks(stream.finish(), stream)

    def _as_chunks(self, features: list[np.ndarray], stream: FeatureStream) -> Iterator[np.ndarray]:
        if features:
            self.notices.update(stream.notices)
            yield np.stack(features)
