"""The clips in Progressive Transformers' .skels files, one a line."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError

_VALUES = 150  # a frame; a progress counter follows them


@dataclass(frozen=True)
class SkeletonClip:
    """One line, which is read when called: a whole corpus is several gigabytes of text."""

    file: Path
    number: int  # from 1
    offset: int  # in bytes

    def __str__(self) -> str:
        return f"{self.file}, clip {self.number}"

    @property
    def path(self) -> Path:
        """The name that the clip would have as a file of its own."""
        return self.file.with_stem(f"{self.file.stem}-{self.number}")

    def __call__(self) -> np.ndarray:
        """(frames, 150), without the counter, which would tell a stream when the clip ends."""
        with self.file.open("rb") as file:
            file.seek(self.offset)
            line = file.readline()
        try:
            values = np.array(line.decode("utf-8-sig").split(), np.float32)
        except ValueError:
            raise InputError("the line holds something other than numbers.") from None
        if len(values) % (_VALUES + 1):
            raise InputError(
                f"the line's {len(values)} values are not whole frames of {_VALUES} and a counter."
            )
        return values.reshape(-1, _VALUES + 1)[:, :_VALUES]


def skeleton_clips(path: Path) -> list[SkeletonClip]:
    clips: list[SkeletonClip] = []
    offset = 0
    with path.open("rb") as file:
        for line in file:
            if line.strip():
                clips.append(SkeletonClip(path, len(clips) + 1, offset))
            offset += len(line)
    return clips


def clips_in(path: Path) -> list[Path] | list[SkeletonClip]:
    """The clips that a file holds: itself, unless it is a .skels file."""
    if path.suffix.lower() == ".skels" and path.is_file():
        return skeleton_clips(path) or [path]
    return [path]
