"""A labelled clip, as a reader of labels finds it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.features.frames import Span

SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {
    **{name: name for name in SPLITS},
    **dict.fromkeys(("val", "valid", "validation", "development"), "dev"),
    "training": "train",
    "testing": "test",
}


@dataclass(frozen=True, slots=True)
class Clip:
    """One row of a corpus."""

    place: str  # where the user finds it: "train.tsv, line 212"
    id: str
    text: str
    # The clip's file, or a function that gives (frames, width). None if only labels are read.
    features: Path | Callable[[], Any] | None
    span: Span | None = None
    gloss: str = ""
    signer: str = ""
    language: str = ""
    split: str = ""  # the one that the labels themselves name
    session: str = ""  # shared by the cameras of one dialogue

    @property
    def path(self) -> Path | None:
        return self.features if isinstance(self.features, Path) else None
