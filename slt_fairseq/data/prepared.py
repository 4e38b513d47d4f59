"""Reading a prepared folder. docs/data.md describes its files."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines, read_text
from slt_fairseq.data.description import Description

FORMAT_VERSION = 2
SPLITS = ("train", "dev", "test")
CONFIG, VOCABULARIES, VECTORS, TEACHER = (
    "config.json",
    "vocabularies.json",
    "vectors.npy",
    "teacher",
)
FEATURE_TYPE = np.dtype("<f4")


def manifest_name(split: str) -> str:
    return f"{split}.jsonl"


def features_name(split: str) -> str:
    return f"{split}.f32"


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of a manifest."""

    id: str
    frames: int
    text: str  # normalised
    gloss: str = ""
    signer: str = ""
    language: str = ""  # the sign language, in a corpus that has several


class Split:
    """The clips of one split, in manifest order. Features stay on disk until they are read."""

    def __init__(self, folder: Path, name: str, width: int) -> None:
        self.folder, self.name, self.width = folder, name, width
        manifest, features = folder / manifest_name(name), folder / features_name(name)
        lines = read_lines(manifest)
        try:
            self.entries = [Entry(**json.loads(line)) for line in lines]
        except (ValueError, TypeError):
            raise InputError(f"{manifest} is damaged. Prepare the folder again.") from None
        self.lengths = np.array([entry.frames for entry in self.entries])
        self._starts = np.cumsum(self.lengths) - self.lengths
        if (
            not features.is_file()
            or features.stat().st_size != self.lengths.sum() * width * FEATURE_TYPE.itemsize
        ):
            raise InputError(
                f"{features} does not hold the frames that {manifest.name} lists. Is it a partial copy?"
            )

    def __len__(self) -> int:
        return len(self.entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return Split, (self.folder, self.name, self.width)  # a spawned worker maps the files itself

    @cached_property
    def _features(self) -> np.ndarray:
        return np.asarray(
            np.memmap(self.folder / features_name(self.name), FEATURE_TYPE, "r")
        ).reshape(-1, self.width)

    def frames(self, index: int) -> np.ndarray:
        """A read-only (frames, width) view."""
        return self._features[self._starts[index] : self._starts[index] + self.lengths[index]]

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    @cached_property
    def sentence_embeddings(self) -> np.ndarray | None:
        """The teacher's (clips, width) embeddings, if the folder has them."""
        path = self.folder / TEACHER / f"{self.name}.npy"
        return np.load(path, mmap_mode="r") if path.exists() else None


class PreparedFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not (self.path / CONFIG).is_file():
            raise InputError(
                f"{path} is not a prepared folder: it has no {CONFIG}. Make one with `slt prepare`."
            )
        config, vocabularies = read_text(self.path / CONFIG), read_text(self.path / VOCABULARIES)
        try:
            plain = {**json.loads(config), "vocabularies": json.loads(vocabularies)}
            if plain["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {plain['format_version']}, but this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade slt-fairseq."
                )
            self.description = Description.from_plain(plain)
            self.split_names: list[str] = plain["splits"]
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(
                f"{path}: {CONFIG} or {VOCABULARIES} is damaged. Prepare the folder again."
            ) from None

    def split(self, name: str) -> Split:
        name = "dev" if name == "valid" else name
        if name not in self.split_names:
            raise InputError(
                f"{self.path} has no split {name!r}, only {', '.join(self.split_names)}."
            )
        return Split(self.path, name, self.description.features.width)

    def word_vectors(self) -> np.ndarray | None:
        """Pretrained (tokens, width) vectors, NaN where a token has none."""
        return np.load(self.path / VECTORS) if (self.path / VECTORS).exists() else None
