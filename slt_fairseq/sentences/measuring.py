"""What the sentence finder reads of a frame."""

import numpy as np
import torch
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.frame_embedding import parse_origin
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.points.augmentation import augment
from slt_fairseq.nn.points.geometry import Geometry


class FrameMeasures(nn.Module):
    """Features are read as they are.

    Subclasses work in two stages. Training joins clips and makes up rests between the two.
    """

    context = 0  # earlier frames that a frame's measures depend on
    empty = 0.0  # every selected value of a picture without a signer

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def fit(self, frames: np.ndarray) -> None:
        """Adapt to (frames, feature width) of the training set."""

    def select(self, frames: Tensor) -> Tensor:
        """(frames, feature width) → (frames, any width), each frame by itself."""
        return frames

    def vary(self, selected: Tensor, recordings: Layout) -> Tensor:
        """Change each of these recordings as another signer or camera would."""
        return selected

    def forward(self, selected: Tensor) -> Tensor:
        """Consecutive frames → (frames, `width`), without NaN."""
        return selected


class PointMeasures(FrameMeasures):
    """The key point front end's measures, in a form that does not tell which hand is which."""

    empty = np.nan

    def __init__(self, geometry: Geometry) -> None:
        of_a_hand, of_the_rest = geometry.widths()
        super().__init__(geometry.hands * of_a_hand + of_the_rest)
        self.geometry = geometry
        self.context = geometry.context

    def fit(self, frames: np.ndarray) -> None:
        self.geometry.choose_points(frames)
        self.geometry.fit(frames)

    def select(self, frames: Tensor) -> Tensor:
        return _as_rows(self.geometry.normalise(frames))

    def vary(self, selected: Tensor, recordings: Layout) -> Tensor:
        return _as_rows(augment(self._as_points(selected), recordings, self.geometry))

    def forward(self, selected: Tensor) -> Tensor:
        layout = Layout([len(selected)], selected.device)
        measures = self.geometry.measure(self._as_points(selected), layout)
        if self.geometry.hands < 2:
            return measures.flat()
        one, other = measures.hands.unbind(1)
        return torch.cat([one + other, (one - other).abs(), measures.rest], 1)

    def _as_points(self, rows: Tensor) -> Tensor:
        return rows.T.unflatten(0, (self.geometry.layout.dims, -1)).contiguous()


def measures_for(config: NetworkConfig, sizes: Sizes) -> FrameMeasures:
    if sizes.points is None:
        return FrameMeasures(sizes.feature_width)
    origin = parse_origin(config.origin_columns, sizes.feature_width)
    return PointMeasures(Geometry(sizes.points, sizes.frame_ms, config.hand_points, origin))


def _as_rows(points: Tensor) -> Tensor:
    """(dims, points, frames) → (frames, dims · points)."""
    return points.flatten(0, 1).T.contiguous()
