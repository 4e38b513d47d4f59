"""A labelled clip, as a reader of labels finds it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.features.frames import Span


@dataclass(frozen=True, slots=True)
class Clip:
    """One row of a corpus, as a reader found it."""

    place: str  # where the user finds it: "train.tsv, line 212"
    id: str
    text: str
    features: Path | Callable[[], Any]  # a clip's file, or a function that gives (frames, width)
    span: Span | None = None
    gloss: str = ""
    signer: str = ""
    language: str = ""
