"""The front end for translating glosses into text."""

from dataclasses import fields

import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.frame_embedding import FrontEnd
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.precision import BatchNorm

_FOR_FRAMES = (
    "origin_columns",
    "pool_frames",
    "conv_steps",
    "hand_points",
    "point_augmentation",
    "velocities",
    "standardize",
    "feature_noise",
    "clip_noise",
)


class GlossEmbedding(FrontEnd):
    """A frame holds one gloss's number. This is the frames' projection of its one-hot vector."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        _refuse_frame_settings(config)
        self.table = nn.Embedding(sizes.source_glosses, config.embed_dim)
        nn.init.xavier_uniform_(self.table.weight)
        self.norm = BatchNorm(config.embed_dim)
        self.activation = F.relu if config.embed_activation == "relu" else F.softsign

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(glosses, 1) → (glosses, width)."""
        rows = self.table(frames[:, 0].long())
        return self.activation(self.norm(rows)).to(rows.dtype), layout


def _refuse_frame_settings(config: NetworkConfig) -> None:
    for field in fields(NetworkConfig):
        if field.name in _FOR_FRAMES and getattr(config, field.name) != field.default:
            raise InputError(
                f"{flag(field.name)} is for frames of signing, but this corpus's source is glosses."
            )
