"""Reading a corpus, whose first clip decides what a frame is. Its videos are extracted up front."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors import FeatureExtractor, choose_extractor
from slt_fairseq.features.frames import FeatureSpec, Span, as_array, check_timing, checked_frames
from slt_fairseq.features.options import ExtractOptions
from slt_fairseq.features.origin import Origin, digest_of, extractor_of, read_origin
from slt_fairseq.features.pieces import StoredRecording
from slt_fairseq.features.point_shapes import KEY_POINTS, evident_layout, named_layout
from slt_fairseq.features.reader import ClipReader, reading
from slt_fairseq.features.recordings import FilmedRecording, Recording
from slt_fairseq.features.remarks import Remarks
from slt_fairseq.features.sources import Source, open_source
from slt_fairseq.features.workers import largest_first, working

Cut = tuple[Path, Span | None]  # a recording, and the part of it that a clip is
_MARGIN_MS = 5000  # around a span, since a prepared folder also keeps the gaps between clips
_ONLY_FOR_EXTRACTION = ("extractor", "frame_encoder", "fps", "window", "stride", "size", "crop")
_SCORES = "each point's third value is taken as a score. If it is depth, give --key-points xyz."


@dataclass(frozen=True)
class CorpusSettings(ExtractOptions):
    frame_ms: float | None = None
    lag_ms: float | None = None
    key_points: str | None = None  # what the rows of ready-made arrays are, of KEY_POINTS
    cache: Path | None = None  # where the features of videos are kept

    def __post_init__(self) -> None:
        super().__post_init__()
        check_timing(1.0 if self.frame_ms is None else self.frame_ms, self.lag_ms or 0.0)
        if self.key_points not in (None, *KEY_POINTS):
            raise InputError(
                f"--key-points must be one of {', '.join(KEY_POINTS)}, not {self.key_points!r}."
            )


class CorpusReader(ClipReader):
    """Learns the frames' width and layout from the clips, and holds them all to those."""

    expected_by = "the other clips come from"

    def __init__(
        self,
        frame_ms: float,
        lag_ms: float,
        extractor: ExtractorSpec | None,
        settings: CorpusSettings,
    ) -> None:
        points = extractor.points if extractor else None
        super().__init__(frame_ms, lag_ms, extractor, settings, points=points)
        self._key_points = settings.key_points
        self._remarks = Remarks()
        self._stored: dict[Path, StoredRecording] = {}

    @classmethod
    def extracting(cls, extractor: FeatureExtractor, settings: CorpusSettings) -> "CorpusReader":
        reader = cls(extractor.spec.frame_ms, extractor.spec.lag_ms, extractor.spec, settings)
        reader.feature_extractor = extractor
        reader._tell("", extractor.notices)
        return reader

    @property
    def features(self) -> FeatureSpec:
        """What the frames are, once a clip was read."""
        assert self.width is not None
        extractor = self.extractor.to_plain() if self.extractor else None
        return FeatureSpec(self.width, self.frame_ms, self.lag_ms, extractor, self.points)

    def remarks(self) -> list[str]:
        """What the user should know about the clips so far, such as how often hands were found."""
        return self._remarks.lines()

    def count(self, name: str, frames: np.ndarray) -> None:
        """Have `remarks` cover this clip's (frames, width)."""
        self._remarks.count(name, frames, self.points)

    def admit(self, values: Any, name: str) -> np.ndarray:
        """Check a clip's array, and return it as float32 (frames, width)."""
        array = as_array(values, name)
        points = self.points
        if points is None and array.size:
            if self._key_points:
                points = named_layout(self._key_points, array, name)
            elif self.extractor is None:
                points = evident_layout(array, name)
        frames = checked_frames(array, name, self.width, "earlier clips have", points=points)
        if points is not None and self.points is None and array.ndim == 2 and not self._key_points:
            self._tell(name, {f"by its missing values, each row is taken as {points}."})
        if points is not None and self.points is None and array.size > frames.size:
            self._tell(name, {_SCORES})
        self.width = frames.shape[1]
        self.points = points
        return frames

    def extract_ahead(self, cuts: Iterable[Cut], cache: Path, jobs: int | None) -> None:
        """Put the features of videos into the cache, from which they will be read."""
        spans = defaultdict(list)
        for path, span in cuts:
            spans[path].append(span)
        pending: list[Future[None]] = []
        with working(self.feature_extractor, jobs, len(spans)) as workers:
            for path in sorted(spans, key=largest_first):
                try:
                    with reading(path):
                        recording = self._store(path, cache)
                        pieces = self._missing(recording, spans[path])
                except InputError:  # it comes again when the clip is read, with its row
                    workers.skip()
                    continue
                pending += workers.make(recording, pieces)
            wait(pending)

    def open(self, path: Path) -> Recording:
        return self._stored.get(path) or super().open(path)

    def _store(self, path: Path, cache: Path) -> StoredRecording:
        recording = super().open(path)
        if not isinstance(recording, FilmedRecording):
            raise InputError("only the features of pictures are cached.")
        assert self.extractor is not None
        origin = Origin.of(self.extractor, digest_of(path), self.options)
        self._stored[path] = StoredRecording(recording, origin, cache)
        return self._stored[path]

    def _missing(self, recording: StoredRecording, spans: list[Span | None]) -> list[int]:
        length = recording.length()
        margin = round(_MARGIN_MS / self.frame_ms)
        pieces = set()
        for span in spans:
            first, count = span.frames(self.frame_ms, self.lag_ms) if span else (0, None)
            stop = length + 1 if count is None else min(first + count + margin, length + 1)
            pieces.update(recording.missing(max(first - margin, 0), stop))
        return sorted(pieces)

    def _checked(self, frames: np.ndarray, name: str) -> np.ndarray:
        return self.admit(frames, name)

    def _tell(self, name: str, notices: set[str]) -> None:
        self._remarks.add(name, notices)

    def _check_origin(self, source: Source, made_by: ExtractorSpec) -> None:
        super()._check_origin(source, made_by)
        if self.extractor is not None and made_by.crop != self.extractor.crop:
            source.notices.add("its --crop is not the first clip's, which a model will use.")

    def _takes_for_ready_made(self, made_by: ExtractorSpec) -> bool:
        return False


def corpus_reader(
    recordings: Sequence[Cut], settings: CorpusSettings, cache: Path | None = None
) -> CorpusReader:
    """The reader for a corpus with these clips, or with none that are files.

    Videos are extracted now, on all cores, into `settings.cache` or else `cache`. A bad file
    raises its error only when it is read.
    """
    failure = None
    for path in dict.fromkeys(path for path, _ in recordings):
        try:
            with reading(path):
                example = open_source(path, settings)
                made_by = extractor_of(path, read_origin(path))
            if example.kind == "features":
                return _of_ready_made(example, made_by, settings)
            reader = _of_recordings(example, settings)
        except InputError as error:
            if not str(error).startswith(f"{path}: "):  # the settings are at fault, not this file
                raise
            failure = failure or error
            continue
        cache = settings.cache or cache
        if example.kind == "pictures" and cache is not None:
            reader.extract_ahead(recordings, cache, settings.jobs)
        return reader
    if failure is not None and settings.frame_ms is None:
        raise failure
    return _of_ready_made(None, None, settings)


def _of_recordings(example: Source, settings: CorpusSettings) -> CorpusReader:
    if settings.fps is not None and settings.frame_ms is not None:
        raise InputError("give one of --fps and --frame-ms, since each sets the rate.")
    for name in ("lag_ms", "key_points"):
        if getattr(settings, name) is not None:
            raise InputError(f"{flag(name)} is for ready-made features, not for video or poses.")
    extractor = choose_extractor(example, settings, frame_ms=settings.frame_ms)
    return CorpusReader.extracting(extractor, settings)


def _of_ready_made(
    example: Source | None, made_by: ExtractorSpec | None, settings: CorpusSettings
) -> CorpusReader:
    given = [flag(name) for name in _ONLY_FOR_EXTRACTION if getattr(settings, name) is not None]
    if made_by is not None and settings.frame_encoder:  # for any videos among the clips
        given.remove("--frame-encoder")
    if given and example is not None:
        raise InputError(
            f"{example.path} holds features already, so the options for extraction, "
            f"such as {given[0]}, do not apply."
        )
    if made_by is None:
        if settings.frame_ms is None:
            raise InputError(
                "--frame-ms is needed: the milliseconds from one frame to the next, "
                "such as 40 for 25 fps."
            )
        return CorpusReader(settings.frame_ms, settings.lag_ms or 0.0, None, settings)
    assert example is not None
    for name in ("person", "view"):
        if getattr(settings, name) is not None:
            raise InputError(
                f"{example.path} is extracted already, so give {flag(name)} to `slt extract`."
            )
    if settings.key_points:
        raise InputError(f"--key-points does not apply: {example.path} comes from {made_by}.")
    for name in ("frame_ms", "lag_ms"):
        stated = getattr(settings, name)
        noted = getattr(made_by, name)
        if stated is not None and abs(stated - noted) > 0.5:
            raise InputError(
                f"{flag(name)} is {stated:g}, but `slt extract` noted {noted:g} for {example.path}."
            )
    return CorpusReader(made_by.frame_ms, made_by.lag_ms, made_by, settings)
