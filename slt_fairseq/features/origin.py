"""Where a file of features came from.

`slt extract` writes this behind the array in each .npy file, where NumPy does not look, so that
it travels with every copy. A folder's note tells the same for all its files, and its records tell
where each recording lies.
"""

import hashlib
import json
import logging
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text, staged, write_lines
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.options import ReadOptions

logger = logging.getLogger(__name__)

NOTE = "slt-extract.json"
WORK = ".slt-extract"  # beside the features: their records, and the pieces of unfinished ones
_MARK = b"slt-fairseq origin"
_ENDING = struct.Struct(f"<I{len(_MARK)}s")  # the length of the JSON before it, and the mark
_DAMAGE = (ValueError, TypeError, KeyError)


@dataclass(frozen=True)
class Origin:
    """All that decides a file's features."""

    extractor: ExtractorSpec
    digest: str  # of the recording's content
    reading: dict[str, Any]  # the options that it was read with
    notices: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, extractor: ExtractorSpec, digest: str, options: ReadOptions) -> "Origin":
        reading = {name: getattr(options, name) for name in ("source_fps", "view", "person")}
        return cls(extractor, digest, reading)

    @property
    def key(self) -> str:
        """Equal for origins that give equal features, wherever the encoder is kept."""
        extractor = replace(self.extractor, encoder="", fps=float(self.extractor.fps))
        plain = [extractor.to_plain(), self.digest, self.reading]
        return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def write_features(path: Path, parts: Iterable[np.ndarray], origin: Origin) -> None:
    """Write a .npy file of the (frames, width) parts end to end, and the origin behind them."""
    layout = origin.extractor.points
    header: dict[str, Any] = {"descr": "<f4", "fortran_order": False, "shape": (0, 0, 0)}
    with staged(path) as draft, draft.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # NumPy pads it, so a shape can grow
        frames = 0
        width = 0
        for part in parts:
            file.write(np.ascontiguousarray(part, "<f4").data)
            frames += len(part)
            width = part.shape[1]
        plain = {
            "extractor": origin.extractor.to_plain(),
            "digest": origin.digest,
            "reading": origin.reading,
            "notices": sorted(origin.notices),
        }
        text = json.dumps(plain).encode()
        file.write(text + _ENDING.pack(len(text), _MARK))
        file.seek(0)
        shape = (frames, layout.points, layout.dims) if layout else (frames, width)
        np.lib.format.write_array_header_1_0(file, {**header, "shape": shape})


def read_origin(path: Path) -> Origin | None:
    """None for a file that `write_features` did not write."""
    if path.suffix.lower() != ".npy" or not path.is_file():
        return None
    with path.open("rb", buffering=0) as file:
        if file.seek(0, os.SEEK_END) < _ENDING.size:
            return None
        end = file.seek(-_ENDING.size, os.SEEK_END)
        length, mark = _ENDING.unpack(file.read())
        if mark != _MARK:
            return None
        file.seek(max(end - length, 0))
        text = file.read(length)
    try:
        plain = json.loads(text)
        extractor = ExtractorSpec.from_plain(plain["extractor"])
        return Origin(extractor, plain["digest"], plain["reading"], frozenset(plain["notices"]))
    except _DAMAGE:
        raise InputError("the file's record of its origin is damaged. Extract it again.") from None


def extractor_of(features: Path, origin: Origin | None) -> ExtractorSpec | None:
    """How a file of features was made, by its own origin or else by its folder's note."""
    if origin is not None:
        return origin.extractor
    places = [features.resolve(), features] if features.is_symlink() else [features]
    for place in places:  # a link's target knows best
        note = find_note(place.parent)
        if note is not None:
            crop = read_record(place).get("crop", note.crop)
            return replace(note, crop=tuple(crop) if crop else None)
    return None


def write_note(folder: Path, extractor: ExtractorSpec) -> None:
    write_lines(folder / NOTE, [json.dumps(extractor.to_plain(), indent=1)])


def find_note(folder: Path) -> ExtractorSpec | None:
    """What `slt extract` recorded about the files in this folder."""
    note = folder / NOTE
    return _read_note(note, _stamp(note)) if note.exists() else None


@lru_cache(maxsize=64)
def _read_note(path: Path, stamp: str) -> ExtractorSpec:
    text = read_text(path)
    try:
        return ExtractorSpec.from_plain(json.loads(text))
    except _DAMAGE:
        raise InputError(f"{path} is damaged.") from None


def write_record(features: Path, recording: Path, origin: Origin) -> None:
    record = {
        **sizes_and_times(recording),
        "path": str(recording.resolve()),
        "relative": os.path.relpath(recording.resolve(), features.parent.resolve()),
        "stamp": _stamp(recording),
        "digest": origin.digest,
        "crop": origin.extractor.to_plain()["crop"],
        "source_fps": origin.reading["source_fps"],
    }
    if record != read_record(features):
        write_lines(_record_path(features), [json.dumps(record)])


def read_record(features: Path) -> dict[str, Any]:
    path = _record_path(features)
    if not path.exists():
        return {}
    text = read_text(path)
    try:
        return dict(json.loads(text))
    except _DAMAGE:
        raise InputError(f"{path} is damaged. Delete it, and extract again.") from None


def recorded_source(features: Path, record: dict[str, Any]) -> Path | None:
    """The recording that the features were made from, if it is still there."""
    for key in ("relative", "path"):  # a project that was copied whole has its own recordings
        if key in record:
            recording = features.parent / record[key]
            if recording.exists():
                return recording
    return None


def require_fresh(features: Path, origin: Origin | None) -> None:
    """Refuse features whose recording has changed since they were made."""
    if features.is_symlink():
        features = features.resolve()
    record = read_record(features)
    recording = recorded_source(features, record)
    if recording is None:
        return
    if origin is not None:
        is_stale = digest_of(recording, record) != origin.digest
    else:  # release 0.1 kept no digest, and a new date alone may come from copying
        now = sizes_and_times(recording)
        is_stale = now["bytes"] != record.get("bytes")
        if not is_stale and now["changed"] != record.get("changed"):
            logger.warning(
                "%s has a new date since %s was made. If it was replaced, run `slt extract` again.",
                recording.resolve(),
                features,
            )
    if is_stale:
        raise InputError(
            f"{recording.resolve()} has changed since these features were made. "
            "Run `slt extract` on it again."
        )


def digest_of(recording: Path, record: dict[str, Any] | None = None) -> str:
    """A hash of a file's or a folder's content. A record has it, if nothing was touched since."""
    if record and record.get("stamp") == _stamp(recording):
        return str(record["digest"])
    digest = hashlib.sha256()
    for path in _files(recording):
        if path != recording:
            digest.update(os.fsencode(f"{path.name}/{path.stat().st_size}/"))
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def sizes_and_times(recording: Path) -> dict[str, int]:
    paths = list(recording.iterdir()) if recording.is_dir() else [recording]
    stats = [path.stat() for path in paths]
    return {
        "bytes": sum(stat.st_size for stat in stats),
        "changed": max((stat.st_mtime_ns for stat in stats), default=0),
    }


def _stamp(recording: Path) -> str:
    """Differs after any write, even one that restores the size and the date."""
    digest = hashlib.sha256()
    for path in _files(recording):
        stat = path.stat()
        facts = (path.name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        digest.update(ascii(facts).encode())
    return digest.hexdigest()[:32]


def _files(recording: Path) -> list[Path]:
    if not recording.is_dir():
        return [recording]
    paths = [path for path in recording.iterdir() if not path.name.startswith(".")]
    return sorted(path for path in paths if path.is_file())


def _record_path(features: Path) -> Path:
    return features.parent / WORK / f"{features.stem}.json"
