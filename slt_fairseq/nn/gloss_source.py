"""The front end for translating glosses into text."""

from dataclasses import fields

from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.embedding import Projection, hide_symbols
from slt_fairseq.nn.frame_embedding import FrontEnd
from slt_fairseq.nn.layout import Layout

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
    """A frame holds one gloss's number. It is embedded as the text's tokens are."""

    def __init__(self, config: NetworkConfig, sizes: Sizes) -> None:
        super().__init__()
        _refuse_frame_settings(config)
        self.rate = config.token_dropout
        self.table = nn.Embedding(sizes.source_glosses, config.embed_dim)
        nn.init.xavier_uniform_(self.table.weight)
        self.projection = Projection(config.embed_dim, config)

    def forward(self, frames: Tensor, layout: Layout) -> tuple[Tensor, Layout]:
        """(glosses, 1) → (glosses, width)."""
        glosses = frames[:, 0].long()
        if self.training:  # this also trains the unknown symbol, which unseen glosses become
            glosses = hide_symbols(glosses, self.rate)
        return self.projection(self.table(glosses)), layout


def _refuse_frame_settings(config: NetworkConfig) -> None:
    for field in fields(NetworkConfig):
        if field.name in _FOR_FRAMES and getattr(config, field.name) != field.default:
            raise InputError(
                f"{flag(field.name)} is for frames of signing, but this corpus's source is glosses."
            )
