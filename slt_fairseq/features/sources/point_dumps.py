"""Key points as pose estimators dump them: with scores, with several people, flat, or as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text
from slt_fairseq.common.keypoints import layout_of_shape
from slt_fairseq.features.frames import as_array
from slt_fairseq.features.missing_points import LEAST_SCORES
from slt_fairseq.features.people import follow_points
from slt_fairseq.features.sources.base import Source

_SCORE_KEYS = ("scores", "keypoint_scores")
_AXIS = re.compile(r"(?:^|[^a-z])([xyz])(?:$|[^a-z])")  # in x0, nose_x, "wrist y" or 12.z


def scored_points(content: Mapping[str, Any], source: Source) -> np.ndarray:
    """One person's (frames, points, dims), from `keypoints` and perhaps `scores`.

    A frame is (points, dims) or (people, points, dims), and its scores lack the last axis.
    """
    keypoints = content["keypoints"]
    scores = next((content[key] for key in _SCORE_KEYS if key in content), None)
    if not _has_frames(keypoints) or not (scores is None or _has_frames(scores)):
        raise InputError("keypoints and scores must each be a list or an array of frames.")
    if scores is not None and len(scores) != len(keypoints):
        raise InputError(f"keypoints has {len(keypoints)} frames, but scores has {len(scores)}.")
    frames = []
    for number, points in enumerate(keypoints):
        frames.append(_scored_frame(points, None if scores is None else scores[number], number))
    shapes = {people.shape[1:] for people, _ in frames if len(people)}
    if len(shapes) != 1:
        raise InputError("keypoints must show somebody, and the same points in every frame.")
    shape = shapes.pop()
    followed = np.empty((len(frames), *shape), np.float32)
    shaped = ((people.reshape(-1, *shape), prominence) for people, prominence in frames)
    shoulders = layout_of_shape(*shape).shoulders
    source.notices.update(follow_points(shaped, followed, shoulders, source.options.person))
    return followed


def by_key(frames: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """A dictionary of lists, from a list with a dictionary a frame."""
    keys = [key for key in ("keypoints", *_SCORE_KEYS) if all(key in frame for frame in frames)]
    return {key: [frame[key] for frame in frames] for key in keys}


def _has_frames(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0


def _scored_frame(points: Any, scores: Any, number: int) -> tuple[np.ndarray, list[float]]:
    """(people, points, dims) with NaN for doubtful points, and each person's total score."""
    people = as_array(points, f"frame {number} of keypoints").astype(np.float32)
    if people.size == 0:
        return np.empty((0, 0, 0), np.float32), []
    if people.ndim not in (2, 3) or people.shape[-1] not in (2, 3):
        raise InputError(
            f"frame {number} of keypoints has shape {people.shape}, "
            "but must be (points, 2 or 3) or (people, points, 2 or 3)."
        )
    people = people.reshape(-1, *people.shape[-2:])
    if scores is None:
        return people, [1.0] * len(people)
    scores = as_array(scores, f"frame {number} of scores")
    if scores.size != people[..., 0].size:
        raise InputError(
            f"frame {number} has {scores.size} scores for {people[..., 0].size} points."
        )
    scores = scores.reshape(people.shape[:2])
    people[~(scores >= LEAST_SCORES["wholebody"])] = np.nan
    return people, np.nansum(scores, axis=1).tolist()


def dims_by_gaps(frames: np.ndarray) -> list[int]:
    """The numbers of coordinates, 2 or 3, at which the NaN in (frames, width) are whole points."""
    missing = np.isnan(frames)
    fitting = []
    for dims in (2, 3):
        if frames.shape[1] % dims == 0:
            grouped = missing.reshape(len(frames), -1, dims)
            if (grouped == grouped[:, :, :1]).all():
                fitting.append(dims)
    return fitting


def read_point_table(path: Path) -> np.ndarray:
    """A CSV with a row a frame. A header must name x, y and perhaps z, point after point."""
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    try:
        lines = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter), 1)
        rows = {line: cells for line, cells in lines if cells}
    except csv.Error as error:
        raise InputError(f"this is not a table of numbers ({error}).") from None
    if not rows:
        return np.empty(0)
    first_line = min(rows)
    columns = len(rows[first_line])
    header = None if _numbers(rows[first_line], delimiter) else rows.pop(first_line)
    dims = None if header is None else _dims_by_header(header)
    frames = np.empty((len(rows), columns), np.float32)
    for frame, (line, cells) in zip(frames, rows.items()):
        numbers = _numbers(cells, delimiter)
        if numbers is None or len(numbers) != columns:
            raise InputError(f"line {line} is not {columns} numbers or empty cells.")
        frame[:] = numbers
    return frames if dims is None else frames.reshape(len(frames), columns // dims, dims)


def _numbers(cells: list[str], delimiter: str) -> list[float] | None:
    if delimiter == ";":  # as spreadsheets save it where the comma is the decimal mark
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return [float(cell.strip() or "nan") for cell in cells]
    except ValueError:
        return None


def _dims_by_header(header: list[str]) -> int:
    axes = ""
    for name in header:
        found = _AXIS.findall(name.strip().lower())
        if len(found) != 1:
            raise InputError(
                f"the column {name!r} is not a point's x, y or z. A clip's CSV holds nothing else."
            )
        axes += found[0]
    for order in ("xy", "xyz"):
        if axes == order * (len(axes) // len(order)):
            return len(order)
    raise InputError("the columns must be x, y and perhaps z, for one point after another.")
