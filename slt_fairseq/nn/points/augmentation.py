"""Varying key points in training, as signers, cameras and trackers vary.

Points are (dims, points, frames), in the units of `Geometry.normalise`.
"""

import torch
from torch import Tensor

from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.points.geometry import Geometry, own_frame

# Deviations of normal draws.
_TURN = 0.12  # radians
_SHIFT = 0.3
_HAND_TURN = 0.2
_FINGER_SHIFT = 0.1  # in hand sizes
# Bounds of uniform draws.
_SHEAR = 0.2  # also stretches one axis against the other
_LOG_SCALE = 0.25
_LOG_HAND_SCALE = 0.3
# Shares of the clips.
_MIRRORED = 0.1  # about the share of left-handed signers; more would hide which hand leads
_LOSE_RESTING_HAND = 0.4
_LOSE_EITHER_HAND = 0.4
_LEFT_MISSING = 0.25  # in the others, the tracker reports the remaining hand twice

_RESTING_GAPS = (0.3, 1.0)  # how far a hand must be below the other for the tracker to lose it
_FOUND_ANYWAY = 0.1  # share of such frames
_MOST_LOST = 0.6  # share of a clip's frames that lose either hand


class _ClipDraws:
    """Random numbers that hold for a whole clip. Each result is (*shape, frames)."""

    def __init__(self, layout: Layout, strength: float) -> None:
        self.layout = layout
        self.strength = strength
        self.owners = on_device(layout.owners, layout.device)

    def normal(self, deviation: float, *shape: int) -> Tensor:
        draws = torch.randn(*shape, self.layout.batch, device=self.layout.device)
        return (self.strength * deviation * draws).index_select(-1, self.owners)

    def between(self, low: float, high: float, *shape: int) -> Tensor:
        draws = torch.rand(*shape, self.layout.batch, device=self.layout.device)
        return (low + (high - low) * draws).index_select(-1, self.owners)

    def within(self, bound: float, *shape: int) -> Tensor:
        return self.strength * self.between(-bound, bound, *shape)

    def chance(self, share: float) -> Tensor:
        return self.between(0, 1) < share * min(self.strength, 1)


def augment(points: Tensor, layout: Layout, geometry: Geometry, strength: float = 1.0) -> Tensor:
    """Other points of the same shape. torch's seed governs the draws."""
    draws = _ClipDraws(layout, strength)
    hands, face, body = geometry.split(points)
    if geometry.hands:
        hands = _vary_hands(hands, draws)
    if geometry.hands == 2:
        hands = _lose_hands(hands, draws)
    points = torch.cat([hands.flatten(1, 2), face, body], 1)
    if geometry.hands:  # without them, nothing tells which points a mirror would exchange
        points = torch.where(draws.chance(_MIRRORED), mirror(points, geometry), points)
    return _move_camera(points, draws)


def mirror(points: Tensor, geometry: Geometry) -> Tensor:
    """The same signing by someone whose other hand is dominant."""
    exchanged = points.index_select(1, geometry.mirrored)
    return torch.cat([-exchanged[:1], exchanged[1:]])


def _vary_hands(hands: Tensor, draws: _ClipDraws) -> Tensor:
    """Turn and scale each hand about its centre, and move each of its points a little."""
    dims, count, size, _ = hands.shape
    centres, shapes, sizes = own_frame(hands)
    shapes = _turn(shapes, draws.normal(_HAND_TURN, count, 1))
    shapes = shapes + draws.normal(_FINGER_SHIFT, dims, count, size)
    return centres + shapes * sizes * draws.within(_LOG_HAND_SCALE).exp()


def _lose_hands(hands: Tensor, draws: _ClipDraws) -> Tensor:
    """Trackers miss a hand now and then, and for long when it rests outside the picture."""
    heights = -hands[1].nanmean(1)  # (hands, frames)
    is_resting = heights.flip(0) - heights > draws.between(*_RESTING_GAPS)
    is_resting &= torch.rand_like(heights) > _FOUND_ANYWAY
    is_resting &= draws.chance(_LOSE_RESTING_HAND)

    # One draw a frame serves both hands from its two ends, so they are never both lost.
    draw = torch.rand_like(heights[0])
    is_missed = torch.stack([draw, 1 - draw]) < draws.between(0, _MOST_LOST / 2)
    is_missed &= draws.chance(_LOSE_EITHER_HAND) & ~is_resting.flip(0)

    stand_in = hands.flip(1).masked_fill(draws.between(0, 1) < _LEFT_MISSING, torch.nan)
    return torch.where((is_resting | is_missed)[:, None], stand_in, hands)


def _move_camera(points: Tensor, draws: _ClipDraws) -> Tensor:
    """One affine map for each clip."""
    shear = draws.within(_SHEAR, 2, 2, 1)
    in_picture = points[:2] + shear[0] * points[0] + shear[1] * points[1]
    points = _turn(torch.cat([in_picture, points[2:]]), draws.normal(_TURN))
    return points * draws.within(_LOG_SCALE).exp() + draws.normal(_SHIFT, len(points), 1)


def _turn(points: Tensor, angles: Tensor) -> Tensor:
    """Rotate in the plane of the picture."""
    x, y, *depth = points
    cos = angles.cos()
    sin = angles.sin()
    return torch.stack([x * cos - y * sin, x * sin + y * cos, *depth])
