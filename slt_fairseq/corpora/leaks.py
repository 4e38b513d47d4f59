"""Finding clips that are in two splits, which would make scores look better than they are."""

import hashlib
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slt_fairseq.corpora.clip import Clip

_TELLING_SYMBOLS = 8  # people often sign the same short sentence, but rarely the same long one
_TELLING_CLIPS = 20  # nor do they repeat most of a split of this size
_ROUNDING = 0.001  # seconds
_BLOCK = 2**20


class Content(NamedTuple):
    """What is remembered of a clip's frames."""

    frames: int
    digest: bytes
    symbols: int  # the length of a clip that spells glosses; 0 for measured signing

    @classmethod
    def of(cls, frames: np.ndarray) -> "Content":
        """frames: (frames, width), contiguous."""
        return cls(len(frames), hashlib.sha256(frames.data).digest(), _symbol_count(frames))


class Leak(NamedTuple):
    split: str
    clip: Clip
    other_split: str
    other: Clip
    cause: str

    def __str__(self) -> str:
        return (
            f"{self.clip.id} is in two splits, {self.split} ({self.clip.place}) and "
            f"{self.other_split} ({self.other.place}): {self.cause}."
        )


Stored = Sequence[tuple[Clip, Content]]


def find_leaks(splits: Mapping[str, Stored]) -> list[Leak]:
    """One leak for each clip that an earlier split has too. Train comes first."""
    recordings = recording_identities(clip for stored in splits.values() for clip, _ in stored)
    leaks: dict[tuple[str, str], Leak] = {}
    for first, second in combinations(splits, 2):
        clips = [clip for clip, _ in splits[second]]
        others = [clip for clip, _ in splits[first]]
        twins = {
            "their features are equal": _equal_frames(splits[second], splits[first]),
            "they overlap in one recording": _overlapping(clips, others, recordings),
            "their id and text are equal": _equal_names(clips, others),
        }
        if first == "train":
            twins["their glosses and text are equal"] = _equal_symbols(
                splits[second], splits[first]
            )
        for cause, pairs in twins.items():
            for clip, other in pairs:
                leaks.setdefault((second, clip.id), Leak(second, clip, first, other, cause))
    return list(leaks.values())


def _symbol_count(frames: np.ndarray) -> int:
    """Glosses as numbers or as one-hot frames; also a clip of zeros or missing points."""
    for part in (frames[:1], frames):  # the first frame settles nearly every clip
        values = np.where(np.isnan(part), 0, part)
        allowed = np.round(values) if frames.shape[1] == 1 else values != 0
        if (values != allowed).any():
            return 0
    return 1 + int((values[1:] != values[:-1]).any(axis=1).sum())


def _equal_frames(stored: Stored, others: Stored) -> list[tuple[Clip, Clip]]:
    known = {content.digest: clip for clip, content in others if not content.symbols}
    return [(clip, known[content.digest]) for clip, content in stored if content.digest in known]


def _equal_symbols(stored: Stored, others: Stored) -> list[tuple[Clip, Clip]]:
    known = {
        (content.digest, clip.text, clip.signer): clip
        for clip, content in others
        if content.symbols
    }
    pairs = []
    long_pairs = []
    for clip, content in stored:
        twin = known.get((content.digest, clip.text, clip.signer))
        if twin is not None:
            pairs.append((clip, twin))
            if content.symbols >= _TELLING_SYMBOLS:
                long_pairs.append((clip, twin))
    is_wholesale = len(pairs) >= _TELLING_CLIPS and 2 * len(pairs) > len(stored)
    return pairs if is_wholesale else long_pairs


def _equal_names(clips: Sequence[Clip], others: Sequence[Clip]) -> list[tuple[Clip, Clip]]:
    """The same clip, with features that were made again."""
    if _are_row_numbers(clips) and _are_row_numbers(others):
        return []
    known = {(clip.id, clip.text, clip.signer): clip for clip in others}
    pairs = []
    for clip in clips:
        twin = known.get((clip.id, clip.text, clip.signer))
        if twin is not None and not clip.id.isdigit():
            pairs.append((clip, twin))
    return pairs


def _are_row_numbers(clips: Sequence[Clip]) -> bool:
    """Ids such as clip1, clip2 and so on, which begin again in each table."""
    matches = [re.fullmatch(r"(\D*)(\d{1,9})", clip.id) for clip in clips]
    if not all(matches):
        return False
    prefixes = {match[1] for match in matches if match}
    numbers = [int(match[2]) for match in matches if match]
    return len(prefixes) == 1 and max(numbers) <= 2 * len(numbers)


def _bounds(clip: Clip) -> tuple[float, float]:
    if clip.span is None:
        return 0.0, math.inf
    return clip.span.start, clip.span.end or math.inf


def _overlapping(
    clips: Sequence[Clip], others: Sequence[Clip], recordings: Mapping[Path, Hashable]
) -> list[tuple[Clip, Clip]]:
    by_recording = defaultdict(list)
    for other in others:
        if other.path and other.path in recordings:
            by_recording[recordings[other.path]].append(other)
    timelines = {recording: _Timeline(cut) for recording, cut in by_recording.items()}
    pairs = []
    for clip in clips:
        timeline = timelines.get(recordings.get(clip.path)) if clip.path else None
        twin = timeline.overlapping(clip) if timeline else None
        if twin is not None:
            pairs.append((clip, twin))
    return pairs


class _Timeline:
    """The clips of one recording, searchable in logarithmic time."""

    def __init__(self, clips: list[Clip]) -> None:
        clips = sorted(clips, key=_bounds)
        self._starts = [_bounds(clip)[0] for clip in clips]
        self._furthest = list(accumulate(clips, _ending_later))

    def overlapping(self, clip: Clip) -> Clip | None:
        start, end = _bounds(clip)
        begun = bisect_left(self._starts, end - _ROUNDING)
        if begun and _bounds(self._furthest[begun - 1])[1] > start + _ROUNDING:
            return self._furthest[begun - 1]
        return None


def _ending_later(first: Clip, second: Clip) -> Clip:
    return first if _bounds(first)[1] >= _bounds(second)[1] else second


def recording_identities(clips: Iterable[Clip]) -> dict[Path, Hashable]:
    """A key for each file that clips are cut from, which its other paths and its copies share."""
    is_cut: dict[Path, bool] = defaultdict(bool)
    for clip in clips:
        if clip.path is not None:
            is_cut[clip.path] |= clip.span is not None
    if not any(is_cut.values()):
        return {}
    identities: dict[Path, Hashable] = {}
    by_size = defaultdict(list)
    for path in is_cut:
        status = path.stat()
        identities[path] = (status.st_dev, status.st_ino)
        if path.is_file():
            by_size[status.st_size].append(path)
    for paths in by_size.values():
        if len(paths) > 1 and any(is_cut[path] for path in paths):
            identities |= _copies_among(paths)
    cut = {identities[path] for path in is_cut if is_cut[path]}
    return {path: identity for path, identity in identities.items() if identity in cut}


def _copies_among(paths: list[Path]) -> dict[Path, bytes]:
    """Digests of the files that begin as another does. Only those are read to their end."""
    by_beginning = defaultdict(list)
    for path in paths:
        with path.open("rb") as file:
            by_beginning[hashlib.sha256(file.read(_BLOCK)).digest()].append(path)
    alike = [path for group in by_beginning.values() if len(group) > 1 for path in group]
    return {path: _file_digest(path) for path in alike}


def _file_digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(_BLOCK), b""):
            digest.update(block)
    return digest.digest()
