"""One file of `slt extract`: whether it is up to date, and making it."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.frames import checked_frames
from slt_fairseq.features.origin import (
    WORK,
    Origin,
    digest_of,
    read_origin,
    read_record,
    recorded_source,
    sizes_and_times,
    write_features,
    write_record,
)
from slt_fairseq.features.pieces import StoredRecording
from slt_fairseq.features.presence import SignerWatch
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.features.recordings import FilmedRecording
from slt_fairseq.features.remarks import NOBODY, Remarks
from slt_fairseq.features.sources import kind_of
from slt_fairseq.features.workers import Workers


class FeatureFile:
    """The caller holds the lock on `path`."""

    def __init__(self, path: Path, source: Path, reader: ClipReader) -> None:
        if kind_of(source) == "features":
            raise InputError("the file holds features already.")
        assert reader.extractor is not None
        self.path = path
        self.source = source
        self._record = read_record(path)
        self._origin = Origin.of(reader.extractor, digest_of(source, self._record), reader.options)
        self._pieces = path.parent / WORK / f"{path.stem}.pieces"
        self._recording = reader.open(source)
        if isinstance(self._recording, FilmedRecording):
            self._recording = StoredRecording(self._recording, self._origin, self._pieces)
        self._must_match = False  # whether the file is there, but could be another recording's

    def is_up_to_date(self) -> bool:
        """Raises if the name is taken by the features of another recording."""
        if not self.path.exists():
            return False
        recorded = recorded_source(self.path, self._record)
        from_here = recorded is not None and recorded.resolve() == self.source.resolve()
        stored = read_origin(self.path)
        if stored is None:
            self._must_match = not from_here
            return from_here and self._has_its_old_size_and_date()
        if stored.digest != self._origin.digest and not from_here:
            raise self._name_taken()
        return stored.key == self._origin.key

    def start(self, workers: Workers) -> list[Future[None]]:
        if isinstance(self._recording, StoredRecording):
            return workers.make(self._recording, self._recording.missing())
        return workers.call(self._recording.length)

    def finish(self, remarks: Remarks) -> bool:
        """Write the file. Returns False if it turned out to have these features already."""
        watch = SignerWatch()
        layout = self._origin.extractor.points
        for chunk in self._chunks():
            watch.push(chunk)
            if layout is not None:
                remarks.found.add(chunk, layout)
        if self._must_match and not self._matches():
            raise self._name_taken()
        notices = frozenset(self._recording.notices)
        remarks.add(str(self.source), notices if watch.seen else notices | {NOBODY})
        write_features(self.path, self._chunks(), replace(self._origin, notices=notices))
        self.tidy_up()
        return not self._must_match

    def tidy_up(self) -> None:
        """Record where the recording lies now, and drop what unfinished tries left."""
        if read_origin(self.path) is not None:
            write_record(self.path, self.source, self._origin)
        shutil.rmtree(self._pieces, ignore_errors=True)
        self._pieces.with_suffix(".rows").unlink(missing_ok=True)

    def _chunks(self) -> Iterator[np.ndarray]:
        first = 0
        for chunk in self._recording.chunks():
            yield checked_frames(
                chunk, "the clip", first=first, points=self._origin.extractor.points
            )
            first += len(chunk)
        if first == 0:
            raise InputError("the recording has no frames.")

    def _has_its_old_size_and_date(self) -> bool:
        """All that release 0.1 recorded."""
        now = {
            **sizes_and_times(self.source),
            "crop": self._origin.extractor.to_plain()["crop"],
            "source_fps": self._origin.reading["source_fps"],
        }
        chooses = self._origin.reading["person"] or self._origin.reading["view"]
        return not chooses and all(self._record.get(key) == value for key, value in now.items())

    def _matches(self) -> bool:
        try:
            stored = np.lib.format.open_memmap(self.path, mode="r")
        except ValueError:
            return False
        first = 0
        for chunk in self._chunks():
            old = stored[first : first + len(chunk)]
            if old.size != chunk.size:
                return False
            if not np.allclose(old.reshape(chunk.shape), chunk, atol=1e-4, equal_nan=True):
                return False
            first += len(chunk)
        return first == len(stored)

    def _name_taken(self) -> InputError:
        other = self._record.get("path", "another file")
        return InputError(f"{self.path} exists, made from {other}. Rename one, or use --root.")
