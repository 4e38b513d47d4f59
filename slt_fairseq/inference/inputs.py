"""Anything that can be translated, in one form: files, arrays and lines of glosses."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.glosses import gloss_frames, unknown_glosses
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.features.sources import clips_in


@dataclass(frozen=True)
class Input:
    """A clip that has not been read yet. Its two functions raise an `InputError` if it is bad."""

    name: str
    length: Callable[[], int]  # about how many frames it has, told without decoding it
    chunks: Callable[[], Iterable[np.ndarray]]  # checked (frames, width) pieces
    path: Path | None = None  # its outputs are named after this
    notice: str | None = None


class InputOpener:
    """Makes inputs for one model."""

    def __init__(self, features: FeatureSpec, reader: ClipReader) -> None:
        self._features = features
        self._reader = reader

    def one(self, clip: Any, name: str) -> Input:
        """A path or an array. For a model that translates glosses, a string is its glosses."""
        if isinstance(clip, Input):
            return clip
        if self._features.glosses is not None and isinstance(clip, str):
            return self._glosses(clip, name)
        if isinstance(clip, str | os.PathLike):
            return self._recording(Path(clip))
        return self._array(lambda: clip, name)

    def in_file(self, path: Path) -> list[Input]:
        """A recording, or each line of a file of glosses or of skeletons."""
        if self._features.glosses is not None:
            lines = enumerate(read_lines(path), 1)
            return [self._glosses(line, f"{path}, line {number}") for number, line in lines]
        inputs = []
        for clip in clips_in(path):
            if isinstance(clip, Path):
                inputs.append(self._recording(clip))
            else:
                inputs.append(self._array(clip, str(clip), clip.path))
        return inputs

    def _recording(self, path: Path) -> Input:
        if self._features.glosses is not None:
            raise InputError(
                f"{path}: this model translates glosses, so give each sentence as a string. "
                "Translator.inputs_in(path) gives the lines of a file."
            )
        length = partial(self._reader.length, path)
        return Input(str(path), length, partial(self._reader.chunks, path), path)

    def _array(self, load: Callable[[], Any], name: str, path: Path | None = None) -> Input:
        def chunks() -> Iterator[np.ndarray]:
            yield self._features.checked(load(), name)

        return Input(name, lambda: len(next(chunks())), chunks, path)

    def _glosses(self, line: str, name: str) -> Input:
        frames = gloss_frames(line, self._features)
        unknown = unknown_glosses(line, self._features)
        notice = None
        if not len(frames):
            notice = "there are no glosses, so there is no text."
        elif len(unknown) == len(frames):
            notice = f"the model knows none of these glosses, so there is no text: {line.strip()}"
            frames = frames[:0]
        elif unknown:
            notice = f"the model does not know {', '.join(dict.fromkeys(unknown))}."
        return Input(name, lambda: len(frames), lambda: [frames], notice=notice)
