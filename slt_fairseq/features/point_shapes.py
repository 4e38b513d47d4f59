"""Telling from a corpus's arrays whether they hold key points, and which."""

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout, holistic, layout_of_shape, openpose, wholebody
from slt_fairseq.features.frames import holds_points
from slt_fairseq.features.missing_points import holds_scores
from slt_fairseq.features.sources.point_dumps import dims_by_gaps

_KNOWN = {"holistic": holistic, "openpose": openpose, "wholebody": wholebody}
_DIMS = {"xy": 2, "xyz": 3}
KEY_POINTS = (*_DIMS, *_KNOWN)  # the values of --key-points


def named_layout(key_points: str, array: np.ndarray, name: str) -> PointLayout:
    """The layout that --key-points gives to (frames, width) or (frames, points, dims)."""
    width = int(np.prod(array.shape[1:]))
    if key_points in _DIMS:
        dims = _DIMS[key_points]
        fitting = [layout_of_shape(width // dims, dims)]
    else:
        fitting = [_KNOWN[key_points](dims) for dims in (2, 3)]
        if holds_scores(array, fitting[0]):
            return fitting[0]
    for layout in fitting:
        if array.shape[1:] in ((layout.width,), (layout.points, layout.dims)):
            return layout
    raise InputError(
        f"{name} has shape {array.shape}, which --key-points {key_points} does not fit."
    )


def evident_layout(array: np.ndarray, name: str) -> PointLayout | None:
    """The layout that an array's shape shows, or that the missing points in its flat rows do."""
    if holds_points(array):
        scored = layout_of_shape(array.shape[1], 2)
        return scored if holds_scores(array, scored) else layout_of_shape(*array.shape[1:])
    if array.ndim != 2 or array.size == 0 or not np.isnan(array.min()):
        return None
    fitting = dims_by_gaps(array)
    if not fitting:
        return None
    missing = np.isnan(array)
    partly_missing = missing.any(axis=1) & ~missing.all(axis=1)
    if len(fitting) > 1 or not partly_missing.any():  # whole rows of NaN may be any damage
        choices = " or ".join(f"--key-points {'xyz'[:dims]}" for dims in fitting)
        raise InputError(
            f"{name} has NaN in frame {missing.any(axis=1).argmax()}. If its rows are key points, "
            f"of which some are missing, say so with {choices}."
        )
    return layout_of_shape(array.shape[1] // fitting[0], fitting[0])
