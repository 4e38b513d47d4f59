"""From any clip's file to features. Extraction, preparation and translation all read through this."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.keypoints import PointLayout, layout_of_shape
from slt_fairseq.features import images, poses
from slt_fairseq.features.arrays import FEATURE_ENDINGS, read_features
from slt_fairseq.features.extractor import MAX_FPS, Crop, Extractor, find_note
from slt_fairseq.features.frames import (
    MAX_FRAMES,
    FeatureSpec,
    Span,
    as_array,
    checked_frames,
    holds_points,
)
from slt_fairseq.features.resampling import Resampler
from slt_fairseq.features.stream import FeatureStream

if TYPE_CHECKING:
    from slt_fairseq.features.encoders import PictureEncoder

DEFAULT_ENCODER = "facebook/dinov2-small"
CLIP_ENDINGS = (*FEATURE_ENDINGS, ".pose", *images.VIDEO_ENDINGS)
_CHUNK = 1024  # frames of a feature file that are in memory at once


def kind_of(path: Path) -> str:
    """One of "features", "pose" and "pictures"."""
    if path.is_dir():
        endings = {file.suffix.lower() for file in path.iterdir()}
        if endings & set(images.IMAGE_ENDINGS):
            return "pictures"
        if ".json" in endings:
            return "pose"
        raise InputError("the folder has neither images nor OpenPose JSON.")
    if not path.exists():
        raise InputError("there is no such file.")
    ending = path.suffix.lower()
    return "features" if ending in FEATURE_ENDINGS else "pose" if ending == ".pose" else "pictures"


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about the recordings at hand."""

    frame_encoder: str | None = None
    source_fps: float | None = None  # of folders, which do not record it
    crop: Crop | None = None

    def folder_fps(self) -> float:
        if self.source_fps is None or not 0.1 <= self.source_fps <= MAX_FPS:
            raise InputError(
                f"a folder of frames does not record its rate. Give --source-fps, up to {MAX_FPS}."
            )
        return self.source_fps


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with located(path):
        try:
            yield
        except OSError as error:
            raise InputError(f"{error.strerror or error}.") from None


class ClipReader:
    """Reads clips as features of one kind: ready-made ones, or those that its extractor makes."""

    def __init__(
        self,
        frame_ms: float,
        lag_ms: float,
        extractor: Extractor | None,
        options: ReadOptions,
        width: int | None = None,
        points: PointLayout | None = None,
    ) -> None:
        self.points = points
        self.frame_ms, self.lag_ms, self.options, self.width = frame_ms, lag_ms, options, width
        self.extractor = (
            replace(extractor, crop=options.crop) if extractor and options.crop else extractor
        )
        self._learns = width is None
        self._expected_by = (
            "the other clips come from" if width is None else "the model was trained on"
        )

    @classmethod
    def of_model(cls, features: FeatureSpec, options: ReadOptions | None = None) -> "ClipReader":
        extractor = Extractor.from_plain(features.extractor) if features.extractor else None
        return cls(
            features.frame_ms,
            features.lag_ms,
            extractor,
            options or ReadOptions(),
            features.width,
            features.points,
        )

    @property
    def features(self) -> FeatureSpec:
        """What the frames are. A reader that no model made knows this after its first clip."""
        assert self.width is not None
        extractor = self.extractor.to_plain() if self.extractor else None
        return FeatureSpec(self.width, self.frame_ms, self.lag_ms, extractor, self.points)

    def admit(self, values: Any, name: str) -> np.ndarray:
        """Check a corpus's clip, as (frames, width). The first decides what the others must be."""
        array = as_array(values, name)
        if self.width is None and holds_points(array):
            self.points = layout_of_shape(*array.shape[1:])
        frames = checked_frames(array, name, self.width, "earlier clips have", points=self.points)
        self.width = frames.shape[1]
        return frames

    @classmethod
    def extracting(
        cls,
        example: Path,
        options: ReadOptions,
        fps: float | None = None,
        frame_ms: float | None = None,
        window: int | None = None,
        stride: int | None = None,
        size: int | None = None,
    ) -> "ClipReader":
        """Settle how recordings like `example` become features."""
        with _reading(example):
            kind = kind_of(example)
            if kind == "features":
                raise InputError("the file holds features already.")
            layout = _read_poses(example, options).layout if kind == "pose" else None
        name, encoder = options.frame_encoder or DEFAULT_ENCODER, None
        if layout:
            extractor = Extractor("pose", 25, identity=layout)
        else:
            from slt_fairseq.features.encoders import is_program, load_encoder

            encoder = load_encoder(name)
            name = str(Path(name).resolve()) if Path(name).exists() else name
            base = (
                Extractor("clips", 25, window or 8, stride or 2)
                if is_program(name)
                else Extractor("frames", 12.5)
            )
            extractor = replace(
                base,
                encoder=name,
                identity=encoder.identity,
                size=size or encoder.size,
                crop=options.crop,
            )
        if extractor.kind != "clips" and (window or stride):
            raise InputError(
                "--window and --stride are for a clip encoder: an exported program, ending in .pt2."
            )
        if size is not None and not 16 <= size <= 2048:
            raise InputError(f"--size must be from 16 to 2048 pixels, not {size}.")
        if fps is not None or frame_ms is not None:
            extractor = replace(
                extractor, fps=1000 * extractor.stride / frame_ms if frame_ms else float(fps or 0)
            )
        reader = cls(extractor.frame_ms, extractor.lag_ms, extractor, options)
        if encoder is not None:
            reader.encoder = encoder
        return reader

    @cached_property
    def encoder(self) -> "PictureEncoder":
        from slt_fairseq.features.encoders import is_program, load_encoder

        extractor = self._require_extractor("pictures")
        if (
            is_program(extractor.encoder) and not self.options.frame_encoder
        ):  # a checkpoint may not start a program
            raise InputError(
                f"name the clip encoder with --frame-encoder; the features were made by {extractor.encoder}."
            )
        name = self.options.frame_encoder or extractor.encoder
        encoder = load_encoder(name)
        if encoder.identity != extractor.identity:
            raise InputError(
                f"the frame encoder {name} ({encoder.identity[:12]}) is not the one that was recorded, "
                f"{extractor.encoder} ({extractor.identity[:12]})."
            )
        return encoder

    def feature_stream(self) -> FeatureStream:
        """For pictures that arrive one by one."""
        return FeatureStream(self._require_extractor("pictures"), self.encoder)

    def read(self, path: Path, span: Span | None = None) -> np.ndarray:
        """A whole clip, or the span that is cut from a recording. It is checked if the width is known."""
        first = round(span.start * 1000 / self.frame_ms) if span else 0
        count = None
        if span and span.end is not None:
            count = max(1, round((span.end * 1000 - self.lag_ms) / self.frame_ms) - first)
        with _reading(path):
            if kind_of(path) == "features":
                frames = self._ready_made(path)
                frames = (
                    frames[first : first + count if count else None]
                    if span and frames.ndim >= 2
                    else frames
                )
            else:
                if (count or self._length(path) - first) > MAX_FRAMES:
                    raise InputError(f"the clip is past the limit of {MAX_FRAMES:,} frames.")
                frames = np.array(
                    list(islice(self._extracted(path, first), count or MAX_FRAMES + 1))
                )
            if (
                span
                and frames.ndim
                and (
                    not len(frames)
                    or (count and (count - len(frames)) * self.frame_ms > 500 + self.frame_ms)
                )
            ):
                raise InputError(f"the span {span} goes past the end of the recording.")
        return (
            self.admit(frames, str(path))
            if self._learns
            else self.features.checked(frames, str(path))
        )

    def chunks(self, path: Path, first: int = 0) -> Iterator[np.ndarray]:
        """A recording of any length, as checked (frames, width) pieces, each as soon as it exists."""
        with _reading(path):
            pieces: Iterable[np.ndarray]
            if kind_of(path) != "features":
                pieces = (row[None] for row in self._extracted(path, first))
            elif (
                (frames := self._ready_made(path)).ndim >= 2
                and frames.size
                and frames[0].size == self.width
            ):
                pieces = (
                    frames[start : start + _CHUNK] for start in range(first, len(frames), _CHUNK)
                )
            else:
                pieces = [frames]
            for piece in pieces:
                yield checked_frames(piece, "the clip", self.width, first=first, points=self.points)
                first += len(piece)

    def length(self, path: Path) -> int:
        """About how many frames the clip gives, told without decoding it."""
        with _reading(path):
            return self._length(path)

    def _length(self, path: Path) -> int:
        kind = kind_of(path)
        if kind == "features":
            return len(np.atleast_1d(self._ready_made(path)))
        if path.is_dir():
            files = images.files_in(
                path, images.IMAGE_ENDINGS if kind == "pictures" else (".json",)
            )
            seconds = len(files) / self.options.folder_fps()
        elif kind == "pose":
            found = poses.read_pose_file(path)
            seconds = len(found.points) / found.fps
        else:
            seconds = images.video_seconds(path)
        return max(1, math.ceil((seconds * 1000 - self.lag_ms) / self.frame_ms - 0.01))

    def _ready_made(self, path: Path) -> np.ndarray:
        if (note := find_note(path.parent)) is not None:
            if self.extractor is not None:
                self.extractor.require_same(note, self._expected_by)
            elif self._learns or note.frame_ms != self.frame_ms:
                raise InputError(
                    f"these features come from {note}, but {self._expected_by} ready-made ones."
                )
        return read_features(path)

    def _require_extractor(self, kind: str) -> Extractor:
        if self.extractor is None or (self.extractor.kind == "pose") != (kind == "pose"):
            expected = (
                self.extractor or "ready-made features, and nothing records how to make those"
            )
            given = "poses" if kind == "pose" else "video (or no known kind of file)"
            raise InputError(f"this is {given}, but {self._expected_by} {expected}.")
        return self.extractor

    def _extracted(self, path: Path, first: int) -> Iterator[np.ndarray]:
        kind = kind_of(path)
        extractor, sink = self._require_extractor(kind), None
        timed: Iterable[tuple[Any, float]]
        if kind == "pose":
            found = _read_poses(path, self.options)
            extractor.require_same(replace(extractor, identity=found.layout), self._expected_by)
            timed, sink = found.normalized(), Resampler[np.ndarray](extractor.fps, first)
        elif path.is_dir():
            timed = images.folder_pictures(path, self.options.folder_fps())
        else:
            timed = images.video_pictures(path, first * self.frame_ms / 1000)
        stream: Any = sink or FeatureStream(extractor, self.encoder, first, self.encoder.batch)
        yield from chain.from_iterable(stream.push(frame, seconds) for frame, seconds in timed)
        yield from stream.finish()


def _read_poses(path: Path, options: ReadOptions) -> poses.Poses:
    return (
        poses.read_openpose(path, options.folder_fps())
        if path.is_dir()
        else poses.read_pose_file(path)
    )
