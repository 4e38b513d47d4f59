"""Reading a prepared folder. docs/data.md describes its files."""

import json
import mmap
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.clip import SPLITS
from slt_fairseq.data.description import Description
from slt_fairseq.data.passages import Passage, Piece

FORMAT_VERSION = 2
CONFIG = "config.json"
VOCABULARIES = "vocabularies.json"
VECTORS = "vectors.npy"
TEACHER = "teacher"
STORED_TYPES: dict[str, np.dtype] = {"float32": np.dtype("<f4"), "float16": np.dtype("<f2")}
_ENDINGS = {"float32": "f32", "float16": "f16"}
_RESIDENT_BYTES = 32 * 2**20
_LEAST_MAPPED_BYTES = 2**17  # the system maps the pages around each one that is read

Line = TypeVar("Line")


def manifest_name(split: str) -> str:
    return f"{split}.jsonl"


def features_name(split: str, stored: str = "float32") -> str:
    return f"{split}.{_ENDINGS[stored]}"


def passages_name(split: str) -> str:
    return f"{split}.passages.jsonl"


def gaps_name(split: str, stored: str = "float32") -> str:
    return features_name(f"{split}.gaps", stored)


def file_names() -> set[str]:
    """All that a prepared folder may hold."""
    names = {CONFIG, VOCABULARIES, VECTORS, TEACHER}
    for split in SPLITS:
        names |= {manifest_name(split), passages_name(split)}
        for stored in STORED_TYPES:
            names |= {features_name(split, stored), gaps_name(split, stored)}
    return names


def folder_config(description: Description, splits: list[str], stored: str) -> dict[str, Any]:
    """A folder stays at version 1 unless the first release would misread it."""
    config = {"format_version": 1, "splits": splits, **description.to_plain()}
    if stored != "float32":
        config["stored"] = stored
    features = description.features
    if "stored" in config or description.leaks or features.points or features.glosses:
        config["format_version"] = 2
    return config


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of a manifest."""

    id: str
    frames: int
    text: str  # normalised
    gloss: str = ""
    signer: str = ""
    language: str = ""  # the sign language, in a corpus that has several


class _MappedFrames:
    """A file of frames. Pages that were read are given back, so memory does not grow with it."""

    def __init__(self, path: Path, width: int, dtype: np.dtype) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._frames = np.frombuffer(self._map, dtype).reshape(-1, width)
        self._bytes_mapped = 0

    def read(self, start: int, length: int) -> np.ndarray:
        if self._bytes_mapped > _RESIDENT_BYTES and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)  # views stay valid, and are mapped again
            self._bytes_mapped = 0
        frames = self._frames[start : start + length]
        self._bytes_mapped += frames.nbytes + _LEAST_MAPPED_BYTES
        return frames.astype(np.float32, copy=False)


class Split:
    """The clips of one split, in manifest order. Features stay on disk until they are read."""

    def __init__(self, folder: Path, name: str, width: int, stored: str = "float32") -> None:
        self.folder = folder
        self.name = name
        self.width = width
        self.stored = stored
        self.entries = _read_json_lines(folder / manifest_name(name), lambda plain: Entry(**plain))
        self.lengths = np.array([entry.frames for entry in self.entries])
        self._starts = np.cumsum(self.lengths) - self.lengths
        self._require_frames(features_name(name, stored), self.lengths.sum(), manifest_name(name))

    def _require_frames(self, name: str, count: int, listed_in: str) -> None:
        path = self.folder / name
        size = count * self.width * STORED_TYPES[self.stored].itemsize
        if not path.is_file() or path.stat().st_size != size:
            raise InputError(
                f"{path} does not hold the frames that {listed_in} lists. Is it a partial copy?"
            )

    def __len__(self) -> int:
        return len(self.entries)

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker maps the files itself.
        return Split, (self.folder, self.name, self.width, self.stored)

    def _mapped(self, name: str) -> _MappedFrames:
        return _MappedFrames(self.folder / name, self.width, STORED_TYPES[self.stored])

    @cached_property
    def _features(self) -> _MappedFrames:
        return self._mapped(features_name(self.name, self.stored))

    @cached_property
    def _gaps(self) -> _MappedFrames:
        return self._mapped(gaps_name(self.name, self.stored))

    def hold_open(self) -> None:
        """Map the files now. They then stay readable if the folder is prepared again."""
        _ = self._features
        if (self.folder / TEACHER).exists():
            _ = self.sentence_embeddings

    def frames(self, index: int) -> np.ndarray:
        """Returns float32 (frames, width), which must not be written to."""
        return self._features.read(self._starts[index], self.lengths[index])

    @cached_property
    def passages(self) -> list[Passage]:
        """How the clips that were cut from recordings lay in them. Empty if none was cut."""
        path = self.folder / passages_name(self.name)
        if not path.exists():
            return []
        passages = _read_json_lines(path, Passage.from_plain)
        pieces = [piece for passage in passages for piece in passage.pieces]
        gap_frames = sum(piece.length for piece in pieces if piece.clip is None)
        self._require_frames(gaps_name(self.name, self.stored), gap_frames, path.name)
        return passages

    def piece_frames(self, piece: Piece) -> np.ndarray:
        """As `frames`, for a clip or a gap of a passage."""
        if piece.clip is None:
            return self._gaps.read(piece.offset, piece.length)
        return self.frames(piece.clip)

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    @cached_property
    def sentence_embeddings(self) -> np.ndarray | None:
        """The teacher's (clips, width) embeddings, if the folder has them."""
        path = self.folder / TEACHER / f"{self.name}.npy"
        return np.load(path, mmap_mode="r") if path.exists() else None


def _read_json_lines(path: Path, build: Callable[[Any], Line]) -> list[Line]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [build(json.loads(line)) for line in file]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is damaged. Prepare the folder again.") from None


class PreparedFolder:
    """What `slt prepare` wrote: a description of the corpus, and its splits."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not (self.path / CONFIG).is_file():
            raise InputError(_why_not_prepared(self.path))
        self._version = (self.path / CONFIG).stat()
        config = read_text(self.path / CONFIG)
        vocabularies = read_text(self.path / VOCABULARIES)
        try:
            plain = {**json.loads(config), "vocabularies": json.loads(vocabularies)}
            if plain["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {plain['format_version']}, but this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade slt-fairseq."
                )
            self.description = Description.from_plain(plain)
            self.split_names: list[str] = plain["splits"]
            self.stored: str = plain.get("stored", "float32")
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(
                f"{path}: {CONFIG} or {VOCABULARIES} is damaged. Prepare the folder again."
            ) from None

    def split(self, name: str) -> Split:
        if name == "valid":  # fairseq's name for it
            name = "dev"
        if name not in self.split_names:
            raise InputError(
                f"{self.path} has no split {name!r}, only {', '.join(self.split_names)}."
            )
        try:
            split = Split(self.path, name, self.description.features.width, self.stored)
            split.hold_open()
        finally:  # a replacement would also explain any error above
            self._require_same_version()
        return split

    def _require_same_version(self) -> None:
        if not os.path.samestat((self.path / CONFIG).stat(), self._version):
            raise InputError(f"{self.path} was prepared again meanwhile. Run the command again.")

    def word_vectors(self) -> np.ndarray | None:
        """Pretrained (tokens, width) vectors, NaN where a token has none."""
        path = self.path / VECTORS
        return np.load(path) if path.exists() else None


def _why_not_prepared(path: Path) -> str:
    folds = sorted(file.parent for file in path.glob(f"*/{VOCABULARIES}"))
    if folds:
        return f"{path} is not a prepared folder, but holds some. Name one, such as {folds[0]}."
    return f"{path} is not a prepared folder: it has no {CONFIG}. Make one with `slt prepare`."
