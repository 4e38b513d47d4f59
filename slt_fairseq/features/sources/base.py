"""What a source is: a kind of file or folder that holds a recording or its features."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.common.registry import Registry
from slt_fairseq.features.images import Picture
from slt_fairseq.features.options import ReadOptions


class Source:
    """One file or folder. Making one reads nothing yet."""

    kind: ClassVar[str]  # "features", "pose" or "pictures"
    endings: ClassVar[tuple[str, ...]] = ()  # of the files that it reads
    frame_endings: ClassVar[tuple[str, ...]] = ()  # of the files in the folders that it reads
    only_when_named: ClassVar[bool] = False  # its endings are too common to look for a clip by

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.notices: set[str] = set()  # what the user should know about how it was read


class FeatureSource(Source, ABC):
    kind = "features"

    @property
    def is_mapped(self) -> bool:
        """Whether `array` costs nothing until its frames are read."""
        return False

    @abstractmethod
    def array(self) -> np.ndarray:
        """(frames, width) or (frames, points, dims), unchecked."""


@dataclass(frozen=True)
class Poses:
    """One person's key points."""

    points: np.ndarray  # (frames, points, 2), with NaN where one is missing
    fps: float
    components: dict[str, int]  # the file's own names for runs of points, with their lengths
    shoulders: tuple[int, int]  # left and right
    layout: PointLayout  # of the points at `pictured`
    pictured: np.ndarray  # the indices of the points that lie in the picture's coordinates
    had_depth: bool = False


class PoseSource(Source, ABC):
    kind = "pose"

    @abstractmethod
    def poses(self) -> Poses: ...


class PictureSource(Source, ABC):
    kind = "pictures"

    @abstractmethod
    def seconds(self) -> float:
        """About how long the recording lasts, told without decoding it."""

    @abstractmethod
    def pictures(
        self, start: float = 0.0, square_pixels: bool = False
    ) -> Iterator[tuple[Picture, float]]:
        """Each picture with its time in seconds. Those before the one on show at `start` may lack.

        With `square_pixels`, an anamorphic picture is stretched as a player would show it.
        """


SOURCES: Registry[type[Source]] = Registry("source")
register_source = SOURCES.register


def clip_endings() -> tuple[str, ...]:
    """The endings to look for a clip by: those of features first, then poses, then video."""
    kinds = ("features", "pose", "pictures")
    sources = [source for source in SOURCES.values() if not source.only_when_named]
    sources.sort(key=lambda source: kinds.index(source.kind))
    return tuple(ending for source in sources for ending in source.endings)


def open_source(path: Path, options: ReadOptions) -> Source:
    return _source_for(path)(path, options)


def kind_of(path: Path) -> str:
    """One of "features", "pose" and "pictures"."""
    return _source_for(path).kind


def frame_files(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    names = [name for name in os.listdir(folder) if not name.startswith(".")]
    return [folder / name for name in sorted(names) if name.lower().endswith(endings)]


def _source_for(path: Path) -> type[Source]:
    if not path.is_file():
        if path.is_dir():
            return _source_for_folder(path)
        raise InputError("this is not a plain file." if path.exists() else "there is no such file.")
    ending = path.suffix.lower()
    if ending == ".skels":
        raise InputError("a .skels file must hold a clip a line, and is read line by line.")
    for source in reversed(SOURCES.values()):  # an extension's comes before a built-in one
        if ending in source.endings:
            return source
    cause = f"the ending {path.suffix} is unknown" if ending else "the file's name has no ending"
    known = [ending for source in SOURCES.values() for ending in source.endings]
    raise InputError(f"{cause}. These can be read: {' '.join(known)}.")


def _source_for_folder(folder: Path) -> type[Source]:
    """The source of most of the files. Key points win over as many pictures, their overlay."""
    names = [name.lower() for name in os.listdir(folder) if not name.startswith(".")]
    counts = {}
    for source in SOURCES.values():
        count = sum(name.endswith(source.frame_endings) for name in names)
        counts[source] = (count, source.kind != "pictures")
    source = max(counts, key=counts.__getitem__)
    if counts[source][0] == 0:
        raise InputError("the folder has no frames: no images, OpenPose JSON or .npy files.")
    return source
