"""Summing up, for many recordings, what the user should know about them."""

import numpy as np

from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.features.presence import FoundRates, nobody_signs

NOBODY = "nobody signs in it: no person was found, or nothing moves."


class Remarks:
    def __init__(self) -> None:
        self.found = FoundRates()
        self._counted: set[str] = set()
        self._names: dict[str, dict[str, None]] = {}  # for each notice, whom it concerns, in order

    def add(self, name: str, notices: set[str] | frozenset[str]) -> None:
        for notice in sorted(notices):
            self._names.setdefault(notice, {})[name] = None

    def count(self, name: str, frames: np.ndarray, layout: PointLayout | None) -> None:
        """Take note of a clip's (frames, width), unless one of this name was counted."""
        if name in self._counted:
            return
        self._counted.add(name)
        if layout is not None:
            self.found.add(frames, layout)
        if nobody_signs(frames):
            self.add(name, {NOBODY})

    def lines(self) -> list[str]:
        lines = [f"{self.found}."] if self.found.frames else []
        for notice, names in self._names.items():
            first = next(iter(names))
            others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            lines.append(f"{first}{others}: {notice}" if first else notice)
        return lines
