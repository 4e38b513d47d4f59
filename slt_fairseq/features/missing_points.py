"""The other ways in which tools mark a missing key point: with zeros, or with a low score."""

import numpy as np

from slt_fairseq.common.keypoints import PointLayout

# By layout, the least score of a point that counts as found. OpenPose gives a missing one 0,
# and 0.3 is the threshold of mmpose and Uni-Sign.
LEAST_SCORES = {"openpose": 1e-6, "wholebody": 0.3}
_HIGHEST_SCORE = 2.0  # the peaks of heat maps pass 1 a little


def holds_scores(array: np.ndarray, layout: PointLayout) -> bool:
    """Whether each point of these frames is x, y and a score, as this layout's tools write it."""
    shapes = ((layout.points, 3), (layout.points * 3,))
    if layout.name not in LEAST_SCORES or array.shape[1:] not in shapes:
        return False
    third = array.reshape(len(array), layout.points, 3)[..., 2]
    return not ((third < 0) | (third > _HIGHEST_SCORE)).any()


def without_scores(array: np.ndarray, layout: PointLayout) -> np.ndarray:
    """(frames, points, 2), with NaN for the points whose score is too low."""
    scored = array.reshape(len(array), layout.points, 3)
    return np.where(scored[..., 2:] >= LEAST_SCORES[layout.name], scored[..., :2], np.nan)


def zeros_as_missing(frames: np.ndarray, layout: PointLayout) -> np.ndarray:
    """(frames, width) with NaN for each part, such as a hand, that is all zeros in a frame.

    OpenPose also writes single points as zeros. In a frame with negative values, such a point may
    be the origin that the others are measured from, and it stays.
    """
    if not layout.parts or frames.all():
        return frames
    points = frames.reshape(len(frames), layout.points, layout.dims)
    is_zero = ~points.any(axis=2)
    missing = np.zeros_like(is_zero)
    for part in layout.parts.values():
        missing[:, part] = is_zero[:, part].all(axis=1, keepdims=True)
    if layout.name == "openpose":
        missing |= is_zero & ~(frames < 0).any(axis=1, keepdims=True)
    return np.where(missing[..., None], np.float32("nan"), points).reshape(frames.shape)
