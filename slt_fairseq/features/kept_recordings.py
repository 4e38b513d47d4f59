"""Keeping recordings open. Reading one whole for each span would cost its length squared."""

import tempfile
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from pathlib import Path
from typing import IO

import numpy as np

from slt_fairseq.features.recordings import LoadedRecording, Recording

_MOST_BYTES = 2**28
_LEAST_BYTES = 2**16  # that any recording counts for
_MOST_OPENINGS = 3  # one for each split; more mean that the rows jump between recordings


class KeptRecordings:
    """The latest stay in memory. One that is wanted again and again moves to a scratch file."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Recording, int]] = OrderedDict()
        self._bytes = 0
        self._openings: Counter[Hashable] = Counter()
        self._parked: dict[Hashable, Recording] = {}

    def get(self, path: Path, open_recording: Callable[[Path], Recording]) -> Recording:
        stat = path.stat()
        key = (path, stat.st_size, stat.st_ctime_ns)
        if key in self._parked:
            return self._parked[key]
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        recording = open_recording(path)
        self._openings[key] += 1
        keeps_coming = self._openings[key] > _MOST_OPENINGS
        if keeps_coming and isinstance(recording, LoadedRecording) and recording.bytes_held:
            self._parked[key] = self._park(recording)
        else:
            self._keep(key, recording)
        return recording

    def _keep(self, key: Hashable, recording: Recording) -> None:
        size = max(recording.bytes_held, _LEAST_BYTES)
        self._bytes += size
        while self._kept and self._bytes > _MOST_BYTES:
            _, (_, freed) = self._kept.popitem(last=False)
            self._bytes -= freed
        self._kept[key] = (recording, size)

    def _park(self, recording: LoadedRecording) -> LoadedRecording:
        array = recording.array()
        offset = self._scratch.seek(0, 2)
        self._scratch.write(np.ascontiguousarray(array).data)
        self._scratch.flush()
        mapped = partial(np.memmap, self._scratch, array.dtype, "r", offset, array.shape)
        return LoadedRecording(mapped, recording.notices, is_mapped=True)

    @cached_property
    def _scratch(self) -> IO[bytes]:
        return tempfile.TemporaryFile()
