"""From a labelled clip to its frames: the signing, or the glosses as a source."""

import copy
import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.splits import Splits
from slt_fairseq.features.corpus import CorpusReader, CorpusSettings, corpus_reader
from slt_fairseq.features.frames import FeatureSpec, Span
from slt_fairseq.features.glosses import gloss_frames, gloss_spec, split_glosses, unknown_glosses

_SAMPLED_CLIPS = 5


def corpus_settings(options: dict[str, Any], source_fps: float | None) -> CorpusSettings:
    """`source_fps` is the corpus's own rate, for when the options give none."""
    return CorpusSettings(**{"source_fps": source_fps, **options})


class SigningFrames:
    """Reads a corpus's clips, and holds them all to one kind of frame."""

    def __init__(
        self,
        clips: Sequence[Clip],
        label_files: Sequence[Path],
        settings: CorpusSettings,
        cache: Path,
    ) -> None:
        recordings = [(clip.path, clip.span) for clip in clips if clip.path is not None]
        self.reader = corpus_reader(recordings, settings, cache=cache)
        _settle_on_usual_features(self.reader, clips)
        self._settings = _digest((replace(settings, jobs=None), self.features))
        self._label_stamps = _digest([_stamp(path) for path in _with_siblings(label_files)])
        self._stamp = lru_cache(maxsize=16)(_stamp)
        self._remarks: list[str] | None = None

    @property
    def features(self) -> FeatureSpec | None:
        """None if no clip can be read. Flat rows become key points when a clip lacks some."""
        return None if self.reader.width is None else self.reader.features

    def read(self, clip: Clip) -> np.ndarray:
        """Returns (frames, width)."""
        frames = _read(self.reader, clip)
        self.reader.count(clip.place, frames)
        return frames

    def read_gap(self, gap: Clip) -> np.ndarray:
        """As `read`, but frames that nobody labelled do not change what the corpus is."""
        points = self.reader.points
        frames = _read(self.reader, gap)
        if self.reader.points != points:
            self.reader.points = points
            raise InputError("the gap has missing values, which no clip has.")
        return frames

    def origin(self, clip: Clip) -> str:
        """Differs whenever the clip's frames may."""
        settings = f"{self._settings} {self.reader.points}"
        if clip.path is None:
            return f"{settings} {self._label_stamps} {clip.place}"
        return f"{settings} {self._stamp(clip.path)} {clip.span!r}"

    def gap(self, recording: Path, first: int, end: int) -> Clip:
        """The frames of a recording from `first` up to `end`, as a clip without labels."""
        assert self.features is not None
        span = Span(first * self.features.frame_ms / 1000, self.features.time_ms(end) / 1000)
        return Clip(str(recording), "", "", recording, span)

    def remarks(self) -> list[str]:
        """Those on the first fold stand for all, since every fold has the same clips."""
        if self._remarks is None:
            self._remarks = self.reader.remarks()
        return self._remarks


class GlossFrames:
    """A frame for each gloss, numbered by the glosses of the training split."""

    def __init__(self, splits: Splits) -> None:
        self._splits = splits
        self.features: FeatureSpec = gloss_spec(clip.gloss for clip in splits["train"])
        self._vocabulary_digest = _digest(self.features.glosses)

    def read(self, clip: Clip) -> np.ndarray:
        """Returns (glosses, 1)."""
        return gloss_frames(clip.gloss, self.features)

    def origin(self, clip: Clip) -> str:
        return f"{self._vocabulary_digest} {clip.gloss}"

    def remarks(self) -> list[str]:
        remarks = []
        for name, clips in self._splits.items():
            unknown = sum(len(unknown_glosses(clip.gloss, self.features)) for clip in clips)
            total = sum(len(split_glosses(clip.gloss)) for clip in clips)
            if unknown:
                remarks.append(f"{unknown} of {name}'s {total} glosses do not occur in train.")
        return remarks


def _read(reader: CorpusReader, clip: Clip) -> np.ndarray:
    if clip.path is not None:
        name = str(clip.path)
        frames = reader.read(clip.path, clip.span)
    else:
        assert callable(clip.features)
        name = clip.id
        values = clip.features()
        frames = reader.admit([] if values is None else values, name)
    if frames.size == 1 and clip.span is None:
        raise InputError(
            f"{name} is a (1, 1) placeholder: this file has labels but no features. "
            "--source gloss needs none."
        )
    return frames


def _settle_on_usual_features(reader: CorpusReader, clips: Sequence[Clip]) -> None:
    """Settle the reader on what most of the first clips are, so one odd clip fails alone."""
    examples: dict[str, Clip] = {}
    counts: Counter[str] = Counter()
    for clip in clips:
        trial = copy.copy(reader)
        try:
            _read(trial, clip)
        except InputError:
            continue  # reported when the clip is read in earnest
        kind = repr(trial.features)
        examples.setdefault(kind, clip)
        counts[kind] += 1
        if 2 * counts[kind] > _SAMPLED_CLIPS or counts.total() == _SAMPLED_CLIPS:
            break
    if not counts:
        return
    [(kind, _)] = counts.most_common(1)
    _read(reader, examples[kind])


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _with_siblings(label_files: Sequence[Path]) -> list[Path]:
    """The files that can hold frames: the label files, and a .skels file beside one."""
    files = []
    for path in label_files:
        files += [path, path.with_suffix(".skels"), Path(f"{path}.skels")]
    return [path for path in files if path.exists()]


def _stamp(path: Path) -> tuple[str, int, int]:
    statuses = [file.stat() for file in path.iterdir()] if path.is_dir() else []
    statuses.append(path.stat())
    size = sum(status.st_size for status in statuses)
    return os.path.abspath(path), size, max(status.st_ctime_ns for status in statuses)
