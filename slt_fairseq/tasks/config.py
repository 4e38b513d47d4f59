"""The task's own options."""

from dataclasses import dataclass
from typing import Any, Optional

from fairseq.dataclass import FairseqDataclass
from omegaconf import MISSING

from slt_fairseq.common.options import option, require_at_least, require_choice, require_share
from slt_fairseq.nn.inference_precision import PRECISIONS


@dataclass
class SignToTextConfig(FairseqDataclass):
    data: str = option(MISSING, "a folder made by `slt prepare`")
    waitk: Optional[str] = option(
        None, "segments to wait for; in training, a list such as 1,3,5,7 draws k for each batch"
    )
    policy: Optional[str] = option(
        None, "stream by this policy, such as adaptive:0.2; training stores it as the model's own"
    )
    search_ctc_weight: Optional[float] = option(
        None,
        "the CTC head's share of each token's score (default: the model's); "
        "training validates with it and stores it",
    )
    precision: str = option(
        "auto",
        "auto: bfloat16 in training where native, else float32; float32; bfloat16; "
        "int8, for generating on a CPU",
    )

    # Training
    init_encoder: Optional[str] = option(
        None, "start from this checkpoint's encoder; the vocabulary may differ"
    )
    time_stretch: float = option(0.0, "stretch or shrink each training clip by up to this share")
    bucket_batches: int = option(
        0, "batch clips of like length, sorting this many batches' worth at a time; 0 is off"
    )
    valid_beam: int = option(1, "beam size at validation")

    # Generating
    live: bool = option(False, "stream by the policy that the checkpoint holds")
    glosses: bool = option(False, "write the recognised glosses in place of text")
    consensus: Optional[int] = option(
        None,
        "in place of a beam, draw this many translations and write the one most like the rest; "
        "0 is off (default: the model's)",
    )
    whole_sentence_beam: bool = option(
        False, "with --waitk, the paper's beam, which can revise words: not simultaneous"
    )


def check(cfg: Any) -> None:
    require_share(cfg, "time_stretch")
    require_at_least(cfg, 0, "bucket_batches")
    require_at_least(cfg, 1, "valid_beam")
    require_choice(cfg, "precision", ("auto", *PRECISIONS))
