"""The learned part of the key point front end."""

import torch
from torch import Tensor, nn

from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.embedding import Projection
from slt_fairseq.nn.frame_embedding import FrontEnd, add_noise, parse_origin
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.linear import xavier_linear
from slt_fairseq.nn.points.augmentation import augment
from slt_fairseq.nn.points.geometry import Geometry, Measures
from slt_fairseq.nn.precision import BatchNorm
from slt_fairseq.nn.timeline import TemporalConvolution, pool

_HAND_WIDTH = 64
_LEAST_VARIANCE = 0.01  # a mark that never changed in training must not explode when it does


class HandEncoder(nn.Module):
    """Reads both hands with the same weights, and joins them so that their order is lost.

    Trackers confuse left and right, and a left-handed signer exchanges their roles. Which hand is
    where remains known, since each hand's measures hold its place.
    """

    def __init__(self, hands: int, measures: int) -> None:
        super().__init__()
        self.width = hands * _HAND_WIDTH
        self.first = xavier_linear(measures, _HAND_WIDTH)
        self.norm = BatchNorm(_HAND_WIDTH)
        self.second = xavier_linear(_HAND_WIDTH, _HAND_WIDTH)

    def forward(self, hands: Tensor) -> Tensor:
        """(frames, hands, measures) → (frames, width)."""
        dtype = self.norm.weight.dtype
        hidden = self.norm(self.first(hands.flatten(0, 1).to(dtype))).relu()
        each = self.second(hidden.to(dtype)).relu().unflatten(0, hands.shape[:2])
        if hands.shape[1] == 1:
            return each[:, 0]
        one, other = each.unbind(1)
        return torch.cat([one + other, (one - other).abs()], 1)


class PointEmbedding(FrontEnd):
    """Measures each frame's points, projects the measures, and pools the frames into steps."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        assert sizes.points is not None
        self.config = config
        origin = parse_origin(config.origin_columns, sizes.feature_width)
        self.geometry = Geometry(sizes.points, sizes.frame_ms, config.hand_points, origin)
        hand_measures, width = self.geometry.widths()
        self.scale: BatchNorm | None = None
        if config.standardize:
            all_measures = self.geometry.hands * hand_measures + width
            self.scale = BatchNorm(all_measures, affine=False, eps=_LEAST_VARIANCE)
        self.hands: HandEncoder | None = None
        if self.geometry.hands:
            self.hands = HandEncoder(self.geometry.hands, hand_measures)
            width += self.hands.width
        self.projection = Projection(width, config)
        self.convolution = TemporalConvolution(config) if config.conv_steps else None
        self.set_context(config, self.geometry.context)

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        measures = self._measure(frames, layout)
        x = measures.rest
        if self.hands is not None:
            hands = self.hands(measures.hands)
            x = torch.cat([hands, x.to(hands.dtype)], 1)
        # Shapes are read before pooling: the mean of two handshapes is no handshape.
        x, layout = pool(self.projection(x), layout, self.pool_frames)
        if self.convolution is not None:
            x = self.convolution(x, layout)
        return x, layout

    def _measure(self, frames: Tensor, layout: Layout) -> Measures:
        points = self.geometry.normalise(frames)
        if self.training and self.config.point_augmentation:
            points = augment(points, layout, self.geometry, self.config.point_augmentation)
        measures = self.geometry.measure(points, layout)
        if self.scale is None and not self.training:
            return measures
        values = measures.flat()
        if self.scale is not None:
            values = self.scale(values)
        if self.training:
            values = add_noise(values, layout, self.config)
        return measures.with_values(values)
