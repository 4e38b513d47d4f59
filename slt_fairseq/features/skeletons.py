"""The frames in Progressive Transformers' .skels files, a line a clip."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError

_VALUES = 150  # a frame; a progress counter follows them


def skeleton_loaders(path: Path) -> list[Callable[[], np.ndarray]]:
    """One function a line, which reads it: the whole corpus is several gigabytes of text."""
    loaders: list[Callable[[], np.ndarray]] = []
    offset = 0
    with path.open("rb") as file:
        for line in file:
            loaders += [partial(_read_line, path, offset)] if line.strip() else []
            offset += len(line)
    return loaders


def _read_line(path: Path, offset: int) -> np.ndarray:
    with path.open("rb") as file:
        file.seek(offset)
        line = file.readline()
    try:
        values = np.array(line.decode("utf-8-sig").split(), np.float32)
    except ValueError:
        raise InputError("the line holds something other than numbers.") from None
    if len(values) % (_VALUES + 1):
        raise InputError(
            f"the line's {len(values)} values are not whole frames of {_VALUES} and a counter."
        )
    return values.reshape(-1, _VALUES + 1)[
        :, :_VALUES
    ]  # the counter would tell a stream when the clip ends
