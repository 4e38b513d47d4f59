"""Telling from frames whether anybody signs. A model would translate an empty room fluently."""

from dataclasses import dataclass

import numpy as np

from slt_fairseq.common.keypoints import PointLayout

_AT_ONCE = 8  # frames; the first few nearly always settle it


def empty_frames(frames: np.ndarray) -> np.ndarray:
    """Whether each of (frames, width) holds nothing but zeros and missing points."""
    return ~(np.abs(frames) > 0).any(axis=1)


def nobody_signs(frames: np.ndarray) -> bool:
    """Whether a clip of (frames, width) is empty, or stands perfectly still as black video does."""
    if len(frames) == 1:
        return bool(empty_frames(frames)[0])
    return not SignerWatch().push(frames)


class SignerWatch:
    """`nobody_signs` for frames that are still arriving."""

    def __init__(self) -> None:
        self.seen = False
        self._first: np.ndarray | None = None

    def push(self, frames: np.ndarray) -> bool:
        """Read (frames, width). Returns whether two frames so far show something, and differ."""
        for start in range(0, len(frames), _AT_ONCE):
            if self.seen:
                break
            self._look(frames[start : start + _AT_ONCE])
        return self.seen

    def _look(self, frames: np.ndarray) -> None:
        filled = frames[~empty_frames(frames)]
        if len(filled) == 0:
            return
        filled[np.isnan(filled)] = 0
        if self._first is None:
            self._first = filled[0]
        self.seen = bool((filled != self._first).any())


@dataclass
class FoundRates:
    """How often key points show a signer, and each hand."""

    frames: int = 0
    signer: int = 0
    left_hand: int = 0
    right_hand: int = 0
    knows_hands: bool = False

    def add(self, frames: np.ndarray, layout: PointLayout) -> None:
        """Count (frames, width) or (frames, points, dims)."""
        points = frames.reshape(len(frames), layout.points, layout.dims)
        found = ~np.isnan(points[:, :, 0])
        self.frames += len(frames)
        self.signer += int(found.any(axis=1).sum())
        if "left_hand" in layout.parts and "right_hand" in layout.parts:
            self.knows_hands = True
            self.left_hand += int(found[:, layout.parts["left_hand"]].any(axis=1).sum())
            self.right_hand += int(found[:, layout.parts["right_hand"]].any(axis=1).sum())

    def __str__(self) -> str:
        signer = f"a signer was found in {self._share(self.signer)} of {self.frames:,} frames"
        if not self.knows_hands:
            return signer
        left = self._share(self.left_hand)
        right = self._share(self.right_hand)
        return f"{signer}, the left hand in {left} and the right hand in {right}"

    def _share(self, count: int) -> str:
        return f"{count / max(self.frames, 1):.1%}"
