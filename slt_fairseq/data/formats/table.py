"""The general table: id, features, text, and optionally gloss, signer, start and end."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from slt_fairseq.data.clip import Clip
from slt_fairseq.data.formats.delimited import read_rows
from slt_fairseq.data.formats.features import read_features
from slt_fairseq.errors import InputError, located


def read_table(path: Path, frame_ms: float) -> list[Clip]:
    clips = []
    for place, row in read_rows(path, ("id", "features", "text")):
        with located(place):
            if not row["features"]:
                raise InputError("the features cell is empty.")
            start, end = (_frame_at(row, column, frame_ms) for column in ("start", "end"))
        load = partial(_read_span, path.parent / row["features"], start or 0, end)
        clips.append(
            Clip(place, row["id"], row["text"], load, row["features"], row.get("gloss", ""), row.get("signer", ""))
        )
    return clips


def _frame_at(row: dict[str, str], column: str, frame_ms: float) -> int | None:
    if not row.get(column):
        return None
    try:
        seconds = float(row[column])
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{column} is {row[column]!r}, but must be seconds, such as 12.5.")
    return round(seconds * 1000 / frame_ms)


def _read_span(path: Path, start: int, end: int | None) -> np.ndarray:
    frames = read_features(path)
    if frames.ndim != 2 or (start, end) == (0, None):
        return frames
    if end is not None and end > len(frames) + 1:
        raise InputError(f"the span ends at frame {end}, but {path} has only {len(frames)}.")
    return frames[start:end]
