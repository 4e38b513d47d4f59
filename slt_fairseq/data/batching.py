"""Grouping clips into batches, and stretching them in time."""

import math
from collections.abc import Iterable, Sequence

import numpy as np


def group(
    order: Iterable[int],
    lengths: Sequence[int] | np.ndarray,
    max_clips: int | None,
    max_frames: int | None,
) -> list[list[int]]:
    """Cut `order` into batches. `max_frames` counts padding; a longer clip is a batch alone."""
    batches: list[list[int]] = []
    longest = 0
    clip_limit = max_clips or math.inf
    frame_limit = max_frames or math.inf
    for index in order:
        size = len(batches[-1]) + 1 if batches else 0
        longest = max(longest, lengths[index])
        if not batches or size > clip_limit or size * longest > frame_limit:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(int(index))
    return batches


def by_length(lengths: Sequence[int] | np.ndarray) -> list[list[int]]:
    """Batches for inference: clips of like length, in amounts that bound memory."""
    return group(np.argsort(lengths, kind="stable"), lengths, max_clips=64, max_frames=8192)


def stretch(frames: np.ndarray, factor: float, blend: bool = True) -> np.ndarray:
    """Resample to `factor` times the length, by linear interpolation or from the nearest frames.

    Key points are not blended: a missing one would spread, and two confused hands would merge.
    """
    places = np.linspace(0, len(frames) - 1, max(1, round(len(frames) * factor)))
    if not blend:
        return frames[places.round().astype(np.int64)]
    low = places.astype(np.int64)
    share = (places - low).astype(np.float32)[:, None]
    return frames[low] * (1 - share) + frames[np.minimum(low + 1, len(frames) - 1)] * share
