"""Ready-made features and key points: arrays, tensors, pickles, CSV and folders of frames."""

import pickle
import zipfile
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import MAX_BYTES, require_small_enough
from slt_fairseq.common.pickles import load_pickle
from slt_fairseq.features.frames import as_array, holds_points
from slt_fairseq.features.sources import point_dumps
from slt_fairseq.features.sources.base import FeatureSource, register_source
from slt_fairseq.features.sources.numbering import numbered_frames

_LARGEST_READ = 2**20  # bytes; below that, reading a file is faster than mapping it
_DAMAGE = (
    ValueError,
    EOFError,
    RuntimeError,
    KeyError,
    IndexError,
    SyntaxError,
    zipfile.BadZipFile,
)


class _ArrayFile(FeatureSource):
    def array(self) -> np.ndarray:
        try:
            content = self._content()
        except InputError:
            raise
        except pickle.UnpicklingError:
            raise InputError(
                "the file holds more than tensors, so opening it could run code."
            ) from None
        except _DAMAGE:
            raise InputError(f"this is not a whole {self.path.suffix} file of numbers.") from None
        return _without_spare_axes(self._unpacked(content))

    @abstractmethod
    def _content(self) -> Any: ...

    def _unpacked(self, content: Any) -> np.ndarray:
        if isinstance(content, list | tuple) and content:
            if not all(isinstance(frame, Mapping) for frame in content):
                return _stacked([as_array(frame, "a frame of the list") for frame in content])
            content = point_dumps.by_key(content)
        if not isinstance(content, Mapping):
            return as_array(content, "the file")
        if "features" in content:
            return as_array(content["features"], "features")
        if "keypoints" in content:
            return point_dumps.scored_points(content, self)
        if len(content) == 1:
            return as_array(next(iter(content.values())), "the file")
        names = ", ".join(map(str, list(content)[:8])) or "nothing"
        raise InputError(
            f"the file holds {names}. Keep one array, or call one 'features' or 'keypoints'."
        )

    def _require_small_archive(self) -> None:
        require_small_enough(self.path)
        if not zipfile.is_zipfile(self.path):
            return
        with zipfile.ZipFile(self.path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_BYTES:
            raise InputError(
                f"the file unpacks to more than the limit of {MAX_BYTES // 2**30} GiB."
            )


@register_source("npy")
class NpyFile(_ArrayFile):
    endings = (".npy",)

    @cached_property
    def is_mapped(self) -> bool:
        return self.path.stat().st_size > _LARGEST_READ

    def _content(self) -> np.ndarray:
        if self.is_mapped:
            return np.lib.format.open_memmap(self.path, mode="r")
        with self.path.open("rb") as file:
            try:
                return np.lib.format.read_array(file, allow_pickle=False)
            except MemoryError:
                raise ValueError("the header claims more than the file holds") from None


@register_source("npz")
class NpzFile(_ArrayFile):
    endings = (".npz",)

    def _content(self) -> Mapping[str, np.ndarray]:
        self._require_small_archive()
        archive: Any = np.lib.npyio.NpzFile  # NumPy 1 types it as taking text files
        with archive(self.path, allow_pickle=False) as arrays:
            if "features" in arrays:
                return {"features": arrays["features"]}
            return dict(arrays)


@register_source("tensors")
class TensorFile(_ArrayFile):
    endings = (".pt", ".pth")

    def _content(self) -> Any:
        import torch

        self._require_small_archive()
        return torch.load(self.path, map_location="cpu", weights_only=True)


@register_source("pickle")
class PickleFile(_ArrayFile):
    endings = (".pkl", ".pickle")

    def _content(self) -> Any:
        require_small_enough(self.path)
        try:
            return load_pickle(self.path)
        except InputError as error:  # the reader names the file
            raise InputError(str(error).removeprefix(f"{self.path}: ")) from None


@register_source("csv")
class PointTable(FeatureSource):
    endings = (".csv",)
    only_when_named = True

    def array(self) -> np.ndarray:
        require_small_enough(self.path)
        return point_dumps.read_point_table(self.path)


@register_source("npy frames")
class NpyFolder(FeatureSource):
    frame_endings = (".npy",)

    def array(self) -> np.ndarray:
        """A missing file is a frame without points, or repeats the other features before it."""
        files = numbered_frames(self)
        frames = []
        for file in files.values():
            with located(file.name):
                frames.append(np.array(NpyFile(file, self.options).array()))
        stacked = _stacked(frames)
        numbers = np.arange(max(files) + 1)
        filled = stacked[np.searchsorted(list(files), numbers, side="right") - 1]
        if holds_points(filled):
            filled = filled.astype(np.float32)
            filled[~np.isin(numbers, list(files))] = np.nan
        return filled


def _stacked(frames: list[np.ndarray]) -> np.ndarray:
    """Join frames that are each a row, as TSPNet's are, or (points, dims)."""
    shapes = {np.atleast_1d(frame.squeeze()).shape for frame in frames}
    shape = shapes.pop()
    is_points = len(shape) == 2 and shape[1] in (2, 3)
    if shapes or not (len(shape) == 1 or is_points):
        raise InputError(
            "the parts must each be one frame, all of one width: a row, or (points, 2 or 3)."
        )
    return np.stack([frame.reshape(shape) for frame in frames])


def _without_spare_axes(array: np.ndarray) -> np.ndarray:
    """Drop an axis of one clip before the frames, and one of one person after them."""
    while array.ndim > 2 and not holds_points(array) and 1 in array.shape[:2]:
        array = array.squeeze(array.shape.index(1))
    return array
