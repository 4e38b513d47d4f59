"""Whether there is anything to translate. A model would turn an empty room into a sentence."""

from copy import copy

import numpy as np

from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.presence import SignerWatch, nobody_signs
from slt_fairseq.text.symbols import UNK

_BLOCK = 64  # frames that are passed over at once while nobody shows


class FirstSigning:
    """Finds the frame at which a recording first shows signing, however it is chunked."""

    def __init__(self, features: FeatureSpec) -> None:
        self.after: int | None = None  # how many frames had been read by then
        self._reads_glosses = features.glosses is not None
        self._watch = SignerWatch()
        self._read = 0
        self._opening: np.ndarray | None = None

    def push(self, frames: np.ndarray) -> None:
        """frames: (frames, width), at least one."""
        if self._opening is None:
            self._opening = frames[:1].copy()
        for start in range(0, len(frames), _BLOCK):
            if self.after is not None:
                return
            block = frames[start : start + _BLOCK]
            index = self._first_in(block)
            if index is not None:
                self.after = self._read + index + 1
            self._read += len(block)

    def close(self) -> None:
        """A clip of one frame cannot move, so it counts unless that frame is empty."""
        if self._read != 1 or self._opening is None or self._reads_glosses:
            return
        if not nobody_signs(self._opening):
            self.after = 1

    def notice(self) -> str | None:
        """Why there is no text, if nothing was seen."""
        if self.after is not None:
            return None
        if self._reads_glosses:
            return "none of its glosses is known, so there is no text."
        return "nobody signs, so there is no text. No person was found, or nothing moves."

    def _first_in(self, block: np.ndarray) -> int | None:
        if self._reads_glosses:
            known = np.flatnonzero(block[:, 0] != UNK)
            return int(known[0]) if len(known) else None
        before = copy(self._watch)
        if not self._watch.push(block):
            return None
        return next(index for index, frame in enumerate(block) if before.push(frame[None]))
