"""Measuring hands, face and body. Nothing here is learned, and nothing reads a later frame.

Points are (dims, points, frames): with frames last, every operation runs over long rows.
A missing point is NaN until the measures are complete, and then a mark beside zeros.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.points.discovery import far_apart, usual_frame
from slt_fairseq.nn.points.selection import MOST_OTHER_POINTS, select_points
from slt_fairseq.nn.precision import FullPrecisionBuffers

_VELOCITY_MS = 100
_LANDMARKS = (0, 4, 5, 8, 9, 12, 16, 17, 20)  # of 21: the wrist, the fingertips, three knuckles

# Lengths, in units of about a shoulder width.
_FARTHEST = 3.0  # a lost tracker can put a point anywhere
_NEAR = 0.3  # offsets and movements are told apart most finely below this
_USUAL_HAND = 0.15
_TOUCHING = 0.05
_TINY = 1e-3


@dataclass(frozen=True)
class Measures:
    hands: Tensor  # (frames, hands, hand width)
    rest: Tensor  # (frames, rest width), of the face and the body

    def flat(self) -> Tensor:
        """(frames, all measures)."""
        return torch.cat([self.hands.flatten(1), self.rest], 1)

    def with_values(self, flat: Tensor) -> "Measures":
        """The reverse of `flat`."""
        of_hands = flat.shape[1] - self.rest.shape[1]
        return Measures(flat[:, :of_hands].reshape(self.hands.shape), flat[:, of_hands:])


class Geometry(FullPrecisionBuffers):
    """From raw frames to measures that depend little on the camera and on the signer's size."""

    chosen: Tensor  # the points that are read, by their number in a frame
    centre: Tensor  # (dims,): the training set's, for frames that have no shoulders
    unit: Tensor  # likewise
    mirrored: Tensor  # for each chosen point, the one that takes its place in a mirror
    pairs: Tensor  # (2, pairs): the points of a hand whose distances are measured

    def __init__(
        self, layout: PointLayout, frame_ms: float, hand_points: str, origin: range = range(0)
    ) -> None:
        """origin: the columns of a point to measure from, in place of the shoulders' middle."""
        super().__init__()
        if origin and len(origin) != layout.dims:
            raise InputError(f"--origin-columns must name the {layout.dims} columns of one point.")
        self.layout = layout
        self.origin = origin
        self.selection = select_points(layout, hand_points)
        self.hands = len(self.selection.hands)
        self.hand_size = len(self.selection.hands[0]) if self.hands else 0
        self.body_size = min(len(self.selection.body), MOST_OTHER_POINTS)
        self.body_start = self.hands * self.hand_size + len(self.selection.face)
        # MediaPipe measures a hand's depth from its own wrist, so depth tells shapes, not places.
        self.place_dims = 2 if layout.name == "holistic" else layout.dims
        self.context = max(1, round(_VELOCITY_MS / frame_ms))  # earlier frames that are read

        chosen = self.selection.in_order()[: self.body_start + self.body_size]
        images = self.selection.in_order(mirrored=True)[: len(chosen)]
        mirrored = [chosen.index(point) for point in images]
        self.register_buffer("chosen", torch.tensor(chosen))
        self.register_buffer("centre", torch.zeros(layout.dims))
        self.register_buffer("unit", torch.ones(()))
        self.register_buffer("mirrored", torch.tensor(mirrored), persistent=False)
        self.register_buffer("pairs", _landmark_pairs(self.hand_size), persistent=False)

    def widths(self) -> tuple[int, int]:
        """How many measures there are of each hand, and of the rest."""
        frame = self.centre.new_zeros(1, self.layout.width)
        measures = self(frame, Layout([1], frame.device))
        return measures.hands.shape[2], measures.rest.shape[1]

    @torch.no_grad()
    def choose_points(self, frames: np.ndarray) -> None:
        """Thin out too many unknown points, by their places in (frames, width) training frames."""
        body = self.selection.body.in_order()
        if len(body) > self.body_size:
            points = frames.reshape(len(frames), -1, self.layout.dims)
            kept = [body[row] for row in far_apart(points[:, body], self.body_size)]
            self.chosen[self.body_start :] = torch.tensor(kept)

    @torch.no_grad()
    def fit(self, frames: np.ndarray) -> None:
        """Take the centre and the unit from (frames, width) training frames."""
        points = frames.reshape(len(frames), -1, self.layout.dims)
        centre, unit = usual_frame(points, self.chosen.tolist(), self.layout.shoulders)
        self.centre.copy_(torch.from_numpy(centre))
        self.unit.fill_(unit)

    def forward(self, frames: Tensor, layout: Layout) -> Measures:
        """frames: (frames, width), raw."""
        return self.measure(self.normalise(frames), layout)

    def normalise(self, frames: Tensor) -> Tensor:
        """The chosen points, from between the shoulders and in shoulder widths.

        Without shoulders, in a frame or in the layout, the training set's centre and unit serve.
        """
        # In float64, the order of a sum leaves no trace, so no result depends on the batch.
        frames = frames.float() if self.training else frames.double()
        all_points = frames.unflatten(1, (-1, self.layout.dims))
        centre = self.centre[:, None]
        unit = self.unit
        if self.layout.shoulders is not None:
            left, right = (all_points[:, shoulder].T for shoulder in self.layout.shoulders)
            width = _length((left - right)[: self.place_dims])
            is_seen = width > _TINY * self.unit
            centre = torch.where(is_seen, (left + right) / 2, centre)
            unit = torch.where(is_seen, width, unit)
        if self.origin:
            origin = frames[:, self.origin.start : self.origin.stop].T
            centre = torch.where(origin.isfinite(), origin, centre)
        points = all_points.index_select(1, self.chosen).permute(2, 1, 0).contiguous()
        return (points - centre[:, None]) / unit

    def split(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The hands as (dims, hands, points, frames), the face and the body."""
        face_start = self.hands * self.hand_size
        hands = points[:, :face_start].unflatten(1, (self.hands, self.hand_size))
        return hands, points[:, face_start : self.body_start], points[:, self.body_start :]

    def measure(self, points: Tensor, layout: Layout) -> Measures:
        """points: as `normalise` returns them."""
        hands, face, body = self.split(points)
        body = body[: self.place_dims]
        lags = np.minimum(layout.positions, self.context)
        before = on_device(np.arange(layout.rows) - lags, points.device)
        of_rest = [*_of_body(body, before), *_of_face(face[: self.place_dims])]
        rest = _as_rows([measure.flatten(0, -2) for measure in of_rest], 0)
        if not self.hands:
            return Measures(rest.new_zeros(layout.rows, 0, 0), rest)
        return Measures(_as_rows(self._of_hands(hands, body, before), 1), rest)

    def _of_hands(self, hands: Tensor, body: Tensor, before: Tensor) -> list[Tensor]:
        """Each measure is (hands, values, frames)."""
        centres, shapes, sizes = own_frame(hands)
        centres = centres[: self.place_dims]
        starts, ends = (shapes.index_select(2, points) for points in self.pairs)
        to_other = centres.flip(1) - centres
        vectors = [
            shapes,
            centres.clamp(-_FARTHEST, _FARTHEST),
            _squash(_movement(centres, before)),
            _squash(to_other),
            _squash(body[:, None] - centres),
        ]
        return [
            sizes.isfinite(),
            (sizes / _USUAL_HAND).log(),
            (_length(to_other) + _TOUCHING).log(),
            _length(ends - starts),
            *(vector.transpose(0, 1).flatten(1, 2) for vector in vectors),
        ]


def own_frame(part: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A part's centre, its points from that centre and in its own size, and that size.

    part: (dims, …, points, frames). The centre and the size keep an axis of one point.
    """
    centre = part.nanmean(-2, keepdim=True)
    offsets = part - centre
    size = offsets.square().sum(0).nanmean(-2, keepdim=True).sqrt() + _TINY
    return centre, offsets / size, size


def _of_body(body: Tensor, before: Tensor) -> list[Tensor]:
    """Whether each point is seen, its place, its movement, and its offset from its neighbour."""
    return [
        body[0].isfinite(),
        body.clamp(-_FARTHEST, _FARTHEST),
        _squash(body - body.index_select(-1, before)),
        _squash(body - body.roll(1, 1)),
    ]


def _of_face(face: Tensor) -> list[Tensor]:
    if not face.shape[1]:
        return []
    _, shape, size = own_frame(face)
    return [size.isfinite(), shape]


def _movement(centres: Tensor, before: Tensor) -> Tensor:
    """Each hand's movement from whichever hand was nearer, since trackers confuse the two."""
    earlier = centres.index_select(-1, before)
    from_own = centres - earlier
    from_other = centres - earlier.flip(1)
    own_length = _length(from_own).nan_to_num(torch.inf)
    return torch.where(_length(from_other) < own_length, from_other, from_own)


def _length(vectors: Tensor) -> Tensor:
    """(dims, …) → (…)."""
    return vectors.square().sum(0).sqrt()


def _squash(vectors: Tensor) -> Tensor:
    """Keep each vector's direction, and bring its length below 1."""
    return vectors / (_length(vectors) + _NEAR)


def _as_rows(measures: list[Tensor], axis: int) -> Tensor:
    """Join measures, put zeros for what is missing, and move the frames to the front."""
    joined = torch.cat([measure.float() for measure in measures], axis)
    return joined.nan_to_num(0, 0, 0).movedim(-1, 0).contiguous()


def _landmark_pairs(hand_size: int) -> Tensor:
    landmarks = sorted({point * max(hand_size - 1, 0) // 20 for point in _LANDMARKS})
    pairs = list(combinations(landmarks, 2))
    return torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T.contiguous()
