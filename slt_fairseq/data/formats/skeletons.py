"""Progressive Transformers' skeletons: parallel .skels, .text, .gloss and .files, a line a clip."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from slt_fairseq.data.clip import Clip
from slt_fairseq.errors import InputError
from slt_fairseq.files import read_lines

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
        raise InputError(f"the line's {len(values)} values are not whole frames of {_VALUES} and a counter.")
    return values.reshape(-1, _VALUES + 1)[:, :_VALUES]  # the counter would tell a stream when the clip ends


def read_skeletons(path: Path) -> list[Clip]:
    """`path` is any of the four files, or their common stem."""
    stem = path.with_suffix("") if path.suffix in (".skels", ".text", ".gloss", ".files") else path
    skeletons = Path(f"{stem}.skels")
    loaders = skeleton_loaders(skeletons)
    columns = {"gloss": [""] * len(loaders), "files": [f"{stem.name}/{n}" for n in range(1, len(loaders) + 1)]}
    for name in ("text", "gloss", "files"):
        if (file := Path(f"{stem}.{name}")).exists() or name == "text":
            lines = [line.strip() for line in read_lines(file)]
            lines = lines if len(lines) == len(loaders) else [line for line in lines if line]
            if len(lines) != len(loaders):
                raise InputError(f"{file} has {len(lines)} lines, but {skeletons} has {len(loaders)}.")
            columns[name] = lines
    rows = zip(columns["files"], columns["text"], loaders, columns["gloss"])
    return [
        Clip(f"{skeletons}, clip {n}", name, text, load, gloss=gloss)
        for n, (name, text, load, gloss) in enumerate(rows, 1)
    ]
