"""From frames to the steps that the encoder reads."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.embedding import Projection
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.nn.precision import BatchNorm
from slt_fairseq.nn.timeline import TemporalConvolution, earlier, pool


class FrontEnd(nn.Module):
    """Turns frames into steps. A step never depends on a later frame, so it can be streamed."""

    pool_frames = 1  # frames in a step
    context = 0  # how many earlier frames a step depends on: a multiple of `pool_frames`

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(frames, feature width) → (steps, width), without positions, and the steps' layout."""
        raise NotImplementedError

    def set_context(self, config: NetworkConfig, frames_read: int) -> None:
        """frames_read: how many frames before its own a step reads, short of the convolution."""
        self.pool_frames = config.pool_frames
        steps = math.ceil(frames_read / config.pool_frames) + max(config.conv_steps - 1, 0)
        self.context = steps * config.pool_frames

    def extend(self, before: Sequence[Tensor], new: Sequence[Tensor]) -> tuple[Tensor, Layout]:
        """The next steps of several streams, as `forward` would give them on the whole clips.

        before: each stream's last `context` frames, or all so far if it has fewer.
        new: each stream's new frames. They make whole steps, unless the stream ends with them.
        """
        pairs = list(zip(before, new))
        frames = torch.cat([part for pair in pairs for part in pair])
        windows = Layout([len(old) + len(fresh) for old, fresh in pairs], frames.device)
        x, steps = self(frames, windows)
        known = np.array([len(old) // self.pool_frames for old in before])
        if not known.any():
            return x, steps
        rows = np.flatnonzero(steps.positions >= known[steps.owners])
        return x.index_select(0, on_device(rows, x.device)), Layout(steps.lengths - known, x.device)


class FrameEmbedding(FrontEnd):
    """For any vector of features. With default settings it is the papers' projection alone."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        if config.hand_points != "auto" or config.point_augmentation != 1:
            raise InputError(
                "--hand-points and --point-augmentation are for key points, "
                "but this corpus has other features."
            )
        self.config = config
        self.origin = parse_origin(config.origin_columns, sizes.feature_width)
        width = sizes.feature_width - len(self.origin)
        if config.velocities:
            width *= 2
        self.scale = BatchNorm(width, affine=False, eps=1e-10) if config.standardize else None
        self.projection = Projection(width, config)
        self.convolution = TemporalConvolution(config) if config.conv_steps else None
        self.set_context(config, config.pool_frames if config.velocities else 0)

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        x, layout = pool(frames, layout, self.pool_frames)
        if self.origin:
            x = self._from_origin(x)
        if self.config.velocities:
            x = torch.cat([x, x - earlier(x, layout)], 1)
        if self.scale is not None:
            x = self.scale(x)
        if self.training:
            x = add_noise(x, layout, self.config)
        x = self.projection(x)
        if self.convolution is not None:
            x = self.convolution(x, layout)
        return x, layout

    def _from_origin(self, x: Tensor) -> Tensor:
        """Measure all other points from the origin, which is then left out."""
        dims = len(self.origin)
        place = self.origin.start // dims
        points = x.unflatten(1, (-1, dims))
        others = torch.cat([points[:, :place], points[:, place + 1 :]], 1)
        return (others - points[:, place, None]).flatten(1)


def add_noise(x: Tensor, layout: Layout, config: NetworkConfig) -> Tensor:
    """Training noise on each row of x, and an offset on each whole clip."""
    if config.feature_noise:
        x = x + config.feature_noise * torch.randn_like(x)
    if config.clip_noise:
        offsets = config.clip_noise * torch.randn_like(x[: layout.batch])
        x = x + offsets.index_select(0, on_device(layout.owners, x.device))
    return x


def parse_origin(columns: str, width: int) -> range:
    """Parse --origin-columns, which must name all coordinates of one point."""
    if not columns:
        return range(0)
    given = columns.replace(" ", "").split(",")
    dims = len(given)
    if width > dims and width % dims == 0:
        for start in range(0, width, dims):
            point = range(start, start + dims)
            if given == [str(column) for column in point]:
                return point
    raise InputError(
        f"--origin-columns {columns} must be the columns of one of several points "
        f"in {width} values."
    )
