"""From any clip to features. Extraction, preparation and translation all read through this."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors import (
    EXTRACTORS,
    FeatureExtractor,
    PictureExtractor,
    PoseExtractor,
)
from slt_fairseq.features.extractors.choosing import unheeded_flags
from slt_fairseq.features.frames import FeatureSpec, Span, as_array, checked_frames
from slt_fairseq.features.kept_recordings import KeptRecordings
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.origin import extractor_of, read_origin, require_fresh
from slt_fairseq.features.recordings import (
    FilmedRecording,
    LoadedRecording,
    Recording,
    pose_recording,
)
from slt_fairseq.features.sources import (
    FeatureSource,
    PictureSource,
    PoseSource,
    Source,
    open_source,
)
from slt_fairseq.features.sources.video import BorrowedVideo, OpenVideo
from slt_fairseq.features.stream import FeatureStream

logger = logging.getLogger(__name__)

ClipInput = Any  # a path, an OpenVideo, an array of frames, or a function that gives such an array
_MAY_OVERRUN_MS = 500  # by which a span may outlast its recording


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Name the clip in any error."""
    with located(name):
        try:
            yield
        except OSError as error:
            if error.filename and error.strerror and not str(error.filename).startswith(str(name)):
                raise  # about another file, such as one on a full disk
            raise InputError(f"{error.strerror or error}.") from None


class ClipReader:
    """Reads clips as features of one kind: ready-made ones, or those that its extractor makes."""

    expected_by = "the model was trained on"

    def __init__(
        self,
        frame_ms: float,
        lag_ms: float,
        extractor: ExtractorSpec | None,
        options: ReadOptions,
        width: int | None = None,
        points: PointLayout | None = None,
    ) -> None:
        if extractor is not None and options.crop and "crop" in EXTRACTORS[extractor.kind].flags:
            extractor = replace(extractor, crop=options.crop)
        self.frame_ms = frame_ms
        self.lag_ms = lag_ms
        self.extractor = extractor
        self.options = options
        self.width = width
        self.points = points
        self._kept = KeptRecordings()
        self._told: set[tuple[str, str]] = set()

    @staticmethod
    def of_model(features: FeatureSpec, options: ReadOptions | None = None) -> "ClipReader":
        """A reader that gives what a model was trained on."""
        options = options or ReadOptions()
        extractor = ExtractorSpec.from_plain(features.extractor) if features.extractor else None
        kind = EXTRACTORS.get(extractor.kind, PictureExtractor) if extractor else PoseExtractor
        for flag in unheeded_flags(kind, options):
            logger.warning("%s does not apply to this model's features, and is not used.", flag)
        timing = (features.frame_ms, features.lag_ms)
        return ClipReader(*timing, extractor, options, features.width, features.points)

    @cached_property
    def feature_extractor(self) -> FeatureExtractor:
        assert self.extractor is not None
        return EXTRACTORS[self.extractor.kind](self.extractor, self.options)

    def feature_stream(self) -> FeatureStream:
        """For pictures that arrive one by one."""
        extractor = self._extractor_for("pictures")
        assert isinstance(extractor, PictureExtractor)
        extractor.load()
        return FeatureStream(extractor.for_recording(None, 0))

    def read(
        self, clip: ClipInput, span: Span | None = None, name: str | None = None
    ) -> np.ndarray:
        """A whole clip, or a span of a recording, as checked float32 (frames, width)."""
        name = _name_of(clip, name)
        first, count = span.frames(self.frame_ms, self.lag_ms) if span else (0, None)
        with reading(name):
            recording = self._recording(clip, keep=span is not None)
            frames = recording.frames(first, count)
            if span is not None:
                lacking_ms = ((count or 0) - len(frames) - 1) * self.frame_ms
                if len(frames) == 0 or lacking_ms > _MAY_OVERRUN_MS:
                    lasts = (recording.length() * self.frame_ms + self.lag_ms) / 1000
                    raise InputError(
                        f"the span {span} goes past the end of the recording, at {lasts:.1f} s."
                    )
        self._tell(name, recording.notices)
        return self._checked(frames, name)

    def chunks(
        self, clip: ClipInput, name: str | None = None, notices: set[str] | None = None
    ) -> Iterator[np.ndarray]:
        """A recording of any length, as checked (frames, width) pieces, each once it exists.

        What the user should know about it is added to `notices`, or else logged.
        """
        name = _name_of(clip, name)
        first = 0
        with reading(name):
            recording = self._recording(clip)
            for chunk in recording.chunks():
                if notices is None:
                    self._tell(name, recording.notices)
                else:
                    notices.update(recording.notices)
                yield checked_frames(chunk, "the clip", self.width, first=first, points=self.points)
                first += len(chunk)
            if first == 0:
                raise InputError("the clip has no frames.")

    def length(self, clip: ClipInput, name: str | None = None) -> int:
        """About how many frames the clip gives, told without decoding it."""
        with reading(_name_of(clip, name)):
            return self._recording(clip).length()

    def open(self, path: Path) -> Recording:
        """The file or folder, as a recording of unchecked frames."""
        return self._opened(open_source(path, self.options))

    def _opened(self, source: Source) -> Recording:
        if isinstance(source, FeatureSource):
            origin = read_origin(source.path)
            made_by = extractor_of(source.path, origin)
            if made_by is not None:
                self._check_origin(source, made_by)
                require_fresh(source.path, origin)
            if origin is not None:
                source.notices.update(origin.notices)
            return LoadedRecording(source.array, source.notices, source.is_mapped)
        extractor = self._extractor_for(source.kind)
        if isinstance(source, PoseSource) and isinstance(extractor, PoseExtractor):
            return pose_recording(source, extractor, self.expected_by)
        assert isinstance(source, PictureSource) and isinstance(extractor, PictureExtractor)
        return FilmedRecording(source, extractor)

    def _checked(self, frames: np.ndarray, name: str) -> np.ndarray:
        return checked_frames(frames, name, self.width, points=self.points)

    def _tell(self, name: str, notices: set[str]) -> None:
        for notice in sorted(notices):
            if (name, notice) not in self._told:
                self._told.add((name, notice))
                logger.warning("%s: %s", name, notice)

    def _recording(self, clip: ClipInput, keep: bool = False) -> Recording:
        if isinstance(clip, OpenVideo):
            return self._opened(BorrowedVideo(clip, self.options))
        if not isinstance(clip, str | os.PathLike):
            return LoadedRecording(partial(_array_of, clip), set())
        path = clip if isinstance(clip, Path) else Path(clip)
        if not keep or not path.exists():
            return self.open(path)
        return self._kept.get(path, self.open)

    def _check_origin(self, source: Source, made_by: ExtractorSpec) -> None:
        if self.extractor is not None:
            self.extractor.require_same(made_by, self.expected_by)
        elif not self._takes_for_ready_made(made_by):
            raise InputError(
                f"these features come from {made_by}, but {self.expected_by} ready-made ones, "
                f"at {self.frame_ms:g} ms a frame."
            )

    def _takes_for_ready_made(self, made_by: ExtractorSpec) -> bool:
        return made_by.frame_ms == self.frame_ms

    def _extractor_for(self, kind: str) -> FeatureExtractor:
        if self.extractor is not None and self.feature_extractor.takes == kind:
            return self.feature_extractor
        expected = self.extractor or "ready-made features, and nothing records how to make those"
        given = "poses" if kind == "pose" else "video"
        raise InputError(f"this is {given}, but {self.expected_by} {expected}.")


def _name_of(clip: ClipInput, name: str | None) -> str:
    if name is not None:
        return name
    return str(clip) if isinstance(clip, str | os.PathLike | OpenVideo) else "the clip"


def _array_of(clip: ClipInput) -> np.ndarray:
    values = clip() if callable(clip) else clip
    return as_array([] if values is None else values, "it")
