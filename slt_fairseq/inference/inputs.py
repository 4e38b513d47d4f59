"""Anything that can be translated, in one form: files, arrays and lines of glosses."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.glosses import gloss_frames, known_in_other_case, unknown_glosses
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.features.sources import OpenVideo, clips_in


@dataclass(frozen=True)
class Input:
    """A clip that has not been read yet. Its two functions raise an `InputError` if it is bad."""

    name: str
    length: Callable[[], int]  # about how many frames it has, told without decoding it
    chunks: Callable[[], Iterable[np.ndarray]]  # checked (frames, width) pieces
    path: Path | None = None  # its outputs are named after this
    notice: str | None = None

    @classmethod
    def unreadable(cls, path: Path, error: InputError) -> "Input":
        """Stands for a file that could not be taken apart into clips."""

        def fail() -> NoReturn:
            raise error

        return cls(os.fspath(path), fail, fail, path)


def require_plain_glosses(path: Path, lines: Iterable[str]) -> None:
    """Refuse a table, whose ids and translations would be read as glosses."""
    separators = "\t,;" if path.suffix.lower() == ".csv" else "\t"
    for number, line in enumerate(lines, 1):
        if any(separator in line.strip() for separator in separators):
            raise InputError(
                f"{path}, line {number}: this has several columns. Give a sentence a line, with "
                "spaces between its glosses, or give the table to `slt evaluate`."
            )


class InputOpener:
    """Makes inputs for one model."""

    def __init__(self, features: FeatureSpec, reader: ClipReader) -> None:
        self._features = features
        self._reader = reader

    def one(self, clip: Any, name: str) -> Input:
        """A path or an array. For a model that translates glosses, a string or a list of them."""
        if isinstance(clip, Input):
            return clip
        reads_glosses = self._features.glosses is not None
        if reads_glosses and isinstance(clip, str):
            return self._glosses(clip, name)
        if reads_glosses and _is_list_of_strings(clip):
            return self._glosses(" ".join(clip), name)
        if isinstance(clip, OpenVideo):
            return self._recording(clip, str(clip))
        if not isinstance(clip, str | os.PathLike):
            return self._recording(clip, name)
        if reads_glosses:
            raise InputError(
                f"{clip}: this model translates glosses, so give each sentence as a string. "
                "Translator.inputs_in(path) gives the lines of a file."
            )
        return self._recording(Path(clip), os.fspath(clip), Path(clip))

    def in_file(self, path: Path) -> list[Input]:
        """A recording, or each line of a file of glosses or of skeletons."""
        if self._features.glosses is not None:
            return self._lines_of_glosses(path)
        inputs = []
        for clip in clips_in(path):
            own_path = clip if isinstance(clip, Path) else clip.path
            inputs.append(self._recording(clip, str(clip), own_path))
        return inputs

    def _recording(self, clip: Any, name: str, path: Path | None = None) -> Input:
        length = partial(self._reader.length, clip, name)
        chunks = partial(self._reader.chunks, clip, name)
        if self._features.glosses is not None:
            chunks = partial(self._gloss_numbers, clip, name)
        return Input(name, length, chunks, path)

    def _gloss_numbers(self, clip: Any, name: str) -> Iterator[np.ndarray]:
        yield self._features.checked(self._reader.read(clip, name=name), name)

    def _lines_of_glosses(self, path: Path) -> list[Input]:
        lines = read_lines(path)
        if not lines:
            raise InputError(f"{path}: the file is empty. It should have a sentence a line.")
        require_plain_glosses(path, lines)
        numbered = enumerate(lines, 1)
        return [self._glosses(line, f"{path}, line {number}") for number, line in numbered]

    def _glosses(self, line: str, name: str) -> Input:
        frames = gloss_frames(line, self._features)
        unknown = unknown_glosses(line, self._features)
        notice = None
        if not len(frames):
            notice = "there are no glosses, so there is no text."
        elif unknown:
            notice = f"the model does not know {', '.join(dict.fromkeys(unknown))}."
            if in_other_case := known_in_other_case(unknown, self._features):
                notice += f" Letter case counts, and it does know {', '.join(in_other_case)}."
        return Input(name, lambda: len(frames), lambda: [frames], notice=notice)


def _is_list_of_strings(clip: Any) -> bool:
    return isinstance(clip, list | tuple) and all(isinstance(item, str) for item in clip)
