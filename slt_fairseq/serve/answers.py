"""The messages that the server sends. docs/serving.md describes them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.features.presence import FoundRates
from slt_fairseq.inference.results import Sentence, Word

Message = dict[str, Any]
TEACH_SENTENCES = (
    "For longer recordings, run `slt endless CKPT --prepared DIR` once, and restart the server."
)


def progress(
    words: Sequence[Word], sentences: Sequence[Sentence], read_ms: float, is_done: bool
) -> Message:
    return {
        "type": "done" if is_done else "words",
        "words": [_plain(word, "text", "time_ms", "sentence_ms") for word in words],
        "sentences": [_plain(sentence, "text", "start_ms", "end_ms") for sentence in sentences],
        "read_ms": read_ms,
    }


def sighting(frames: np.ndarray | None, layout: PointLayout | None) -> Message:
    """What the last of (frames, width) shows, if they are key points with known hands."""
    if layout is None or frames is None or not len(frames):
        return {}
    found = FoundRates()
    found.add(frames[-1:], layout)
    if not found.knows_hands:
        return {}
    parts = ("signer", "left_hand", "right_hand")
    return {"seen": {part: bool(getattr(found, part)) for part in parts}}


def error(cause: object, advice: str | None = None) -> Message:
    message = {"type": "error", "message": str(cause)}
    if advice:
        message["advice"] = advice
    return message


def as_sentences(notices: Iterable[str]) -> str:
    return " ".join(notice[:1].upper() + notice[1:] for notice in sorted(notices))


def _plain(item: object, *names: str) -> Message:
    return {name: getattr(item, name) for name in names}
