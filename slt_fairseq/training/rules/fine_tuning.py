"""Rules for starting from another model. They come last."""

from collections.abc import Iterator
from dataclasses import asdict, fields

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.training.rules.choice import Choice

WIDE = 512
WIDE_RATE = 0.0007  # as in the fragment network/large

# These suit the new corpus or the new use, and change the meaning of no weight.
_NOT_INHERITED = ("dropout", "noise", "augment", "ctc_head")


def choices(start: Checkpoint, live: bool) -> Iterator[Choice]:
    theirs = asdict(start.spec.config)
    names = [field.name for field in fields(NetworkConfig)]
    if live and start.spec.simultaneous:
        names += ["fusion", "gloss_decoder_layers"]
    settings = {
        f"model.{name}": theirs[name]
        for name in names
        if not any(part in name for part in _NOT_INHERITED)
    }
    settings["checkpoint.finetune_from_model"] = str(start.path.resolve())
    yield Choice(
        f"Training starts from {start.path}, so the network has its shape.", None, settings
    )
    if start.spec.config.embed_dim >= WIDE:
        yield Choice(
            "That network is wide, so it learns at a lower rate.",
            settings={"optimization.lr": WIDE_RATE},
        )
    if start.spec.simultaneous and not live:
        yield Choice(
            "That model can translate live. Without --live, the new one reads whole clips."
        )
