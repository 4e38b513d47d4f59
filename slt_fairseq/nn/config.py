"""The networks' settings. Each field is also a flag of fairseq-train."""

from dataclasses import dataclass
from typing import Optional

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.common.options import option, require_at_least, require_choice, require_share

POOLINGS = ("mean", "max", "cls", "layer_mean", "layer_max", "attention_mean", "attention_max")
CTC_HEADS = ("auto", "text", "none")
FUSIONS = ("add", "concat", "reencode", "none")

_CTC_HELP = "auto: a CTC head on the glosses, if there are any; text: one on the text; none"


@dataclass
class NetworkConfig:
    """The defaults are GASLT's."""

    embed_dim: int = option(512, "width of the encoder and the decoder")
    ffn_dim: int = option(2048, "width inside the feed-forward blocks")
    heads: int = option(8, "attention heads")
    encoder_layers: int = option(2, "encoder layers")
    decoder_layers: int = option(2, "decoder layers")
    attention: str = option(
        "gloss", "encoder attention: gloss, self, sliding, dilated, global, bigbird or your own"
    )
    window: int = option(7, "N, the number of positions that a frame attends to")
    sentence_pooling: str = option(
        "mean", f"sentence embedding for knowledge transfer: {', '.join(POOLINGS)}"
    )
    ctc_head: str = option("none", _CTC_HELP)
    embed_activation: str = option("relu", "activation of the embeddings: relu or softsign")
    xavier_apart: bool = option(
        False, "initialise queries, keys and values as three matrices, as the papers' code does"
    )
    dropout: float = option(0.5, "dropout in the encoder's layers")
    decoder_dropout: Optional[float] = option(
        None, "dropout in the decoder's layers (default: --dropout)"
    )
    inner_dropout: Optional[float] = option(
        None, "on attention weights and activations (default: the layer's)"
    )
    embed_dropout: float = option(0.1, "dropout on the embeddings")
    token_dropout: float = option(0.0, "share of the decoder's input tokens hidden in training")
    origin_columns: str = option(
        "", "for key points: measure all from the one in these columns, such as 4,5 (from 0)"
    )
    pool_frames: int = option(1, "average this many frames into one step")
    conv_steps: int = option(
        0, "steps that a causal convolution reads before the first attention; 0 leaves it out"
    )
    hand_points: str = option(
        "auto", "for key points: the hands' points, such as 2-22,23-43 (from 0); none; auto"
    )
    point_augmentation: float = option(
        1.0, "for key points: how strongly training varies them; 0 leaves them as they are"
    )
    velocities: bool = option(False, "append each step's difference from the one before")
    standardize: bool = option(False, "scale each input value by its running mean and deviation")
    feature_noise: float = option(
        0.0, "deviation of training noise on each step, after --standardize"
    )
    clip_noise: float = option(
        0.0, "deviation of a training offset on each whole clip, after --standardize"
    )

    def check(self) -> None:
        require_at_least(self, 1, "embed_dim", "ffn_dim", "heads", "window", "pool_frames")
        require_at_least(self, 1, "encoder_layers", "decoder_layers")
        require_at_least(self, 0, "feature_noise", "clip_noise", "conv_steps", "point_augmentation")
        require_share(
            self, "dropout", "decoder_dropout", "inner_dropout", "embed_dropout", "token_dropout"
        )
        require_choice(self, "sentence_pooling", POOLINGS)
        require_choice(self, "ctc_head", CTC_HEADS)
        require_choice(self, "embed_activation", ("relu", "softsign"))
        if self.embed_dim % self.heads or self.embed_dim % 2:
            raise InputError(
                f"--embed-dim {self.embed_dim} must be even and a multiple of --heads {self.heads}."
            )


@dataclass
class SimultaneousConfig(NetworkConfig):
    """The defaults are SimulSLT's."""

    encoder_layers: int = option(3, "encoder layers")
    decoder_layers: int = option(3, "decoder layers")
    attention: str = option("self", "encoder attention, over the frames seen so far: self or gloss")
    ctc_head: str = option("auto", _CTC_HELP)
    dropout: float = option(0.3, "dropout in the encoder's layers")
    decoder_dropout: Optional[float] = option(0.6, "dropout in the decoder's layers")
    segments: str = option(
        "auto", "auto: integrate-and-fire if the corpus has glosses, else static; static"
    )
    segment_ms: float = option(600.0, "length of a static segment")
    gloss_decoder_layers: int = option(2, "layers of the auxiliary gloss decoder; 0 leaves it out")
    gloss_decoder: str = option(
        "causal", "the auxiliary gloss decoder: causal, or bidirectional with positions"
    )
    fusion: str = option(
        "add", "joining the passes: add, concat, reencode (second only), none (first only)"
    )
    change_head: bool = option(
        False, "train on random prefixes, and learn when later frames would change a word"
    )

    def check(self) -> None:
        super().check()
        require_choice(self, "segments", ("auto", "static"))
        require_choice(self, "gloss_decoder", ("causal", "bidirectional"))
        require_choice(self, "fusion", FUSIONS)
        require_choice(self, "sentence_pooling", [name for name in POOLINGS if name != "cls"])
        require_at_least(self, 1, "segment_ms")
        require_at_least(self, 0, "gloss_decoder_layers")


@dataclass(frozen=True)
class Sizes:
    """What the corpus decides."""

    feature_width: int
    frame_ms: float
    tokens: int
    glosses: int = 0  # with the special symbols; 0 if the corpus has no glosses
    vector_width: int = 0  # of pretrained word vectors, if any
    points: PointLayout | None = None  # if the frames are raw key points
    source_glosses: int = 0  # with the special symbols, if glosses are the input; else 0
