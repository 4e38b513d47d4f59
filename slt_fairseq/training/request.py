"""What the user asked `train` for."""

import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.data.prepared import PreparedFolder


@dataclass(frozen=True)
class Request:
    """Holds only what JSON does, so that a later call can be compared with it."""

    corpus: str  # from `corpus_digest`
    live: bool
    start: str | None  # the checkpoint to fine-tune
    minutes: float | None
    recipe: str | None
    changes: dict[str, Any]

    def __post_init__(self) -> None:
        if self.recipe is not None and self.live:
            raise InputError("--recipe decides the architecture, so it does not go with --live.")
        if self.minutes is None:
            return
        if not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes must be above 0, not {self.minutes:g}.")
        if "optimization.max_update" in self.changes:
            raise InputError("--minutes and optimization.max_update both set the length. Give one.")

    @property
    def sets_length(self) -> bool:
        return self.minutes is not None or "optimization.max_update" in self.changes


def corpus_digest(folder: PreparedFolder) -> str:
    description = json.dumps(folder.description.to_plain(), sort_keys=True)
    return hashlib.sha256(description.encode()).hexdigest()[:16]
