"""Pauses between sentences, for corpora that have none, or none of some kind."""

from collections.abc import Callable, Sequence

import numpy as np

_RESTLESS = 0.2  # share of pauses that go through several postures
_POSTURES = (3, 14)  # how many those go through
_FIDGET = 0.5  # the most that a resting signer moves, as a share of the movement in signing
_GLIDES = 0.2  # share of pauses whose postures glide into each other
_EMPTY = 0.05  # share of postures in which nobody is in the picture
_BRIEF_S = (0.1, 0.8)
_LONG_S = (0.5, 2.5)
_GLIDE_S = 0.4  # the longest that it takes to get from one posture to the next


def zero_if_missing(differences: np.ndarray) -> np.ndarray:
    """In place, and several times as fast as `np.nan_to_num`, which also looks for infinities."""
    differences[np.isnan(differences)] = 0
    return differences


class Rests:
    """Makes up rests from a corpus's own frames: a posture, and signing scaled down to a fidget.

    Noise would not do, since a finder learns to tell noise from anything real, rest included.
    """

    def __init__(
        self,
        frame_ms: float,
        empty: float,
        recorded: Sequence[np.ndarray],
        random: np.random.Generator,
    ) -> None:
        """empty: every value of a picture without a signer. recorded: real rests, if any."""
        self._frames_a_second = 1000 / frame_ms
        self._empty = empty
        self._recorded = recorded
        self._random = random

    def pause(self, before: np.ndarray, draw_clip: Callable[[], np.ndarray]) -> np.ndarray:
        """The (frames, width) that follow the clip `before`. `draw_clip` gives others like it."""
        random = self._random
        postures = random.integers(*_POSTURES) if random.random() < _RESTLESS else 1
        if self._recorded and random.random() < 0.5:
            return np.concatenate([self._recorded_rest() for _ in range(postures)])
        home = self._home(before, draw_clip())
        spread = random.uniform(0.15, 0.7) if postures > 1 else 0.0
        fidget = random.uniform(0, _FIDGET)
        glides = random.random() < _GLIDES
        parts = [before[-1:]]
        for _ in range(postures):
            clip = draw_clip()
            posture = home + spread * zero_if_missing(self._frame_of(clip) - self._frame_of(before))
            held = posture + fidget * self._movement(clip)
            if random.random() < _EMPTY:
                held.fill(self._empty)
            elif glides:
                held = self.glide(parts[-1][-1], held)
            parts.append(held)
        return np.concatenate(parts[1:])

    def glide(self, origin: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """Move from the frame `origin` into `frames`, where they would otherwise jump."""
        count = min(len(frames), self._length((0, _GLIDE_S)))
        shares = np.linspace(1, 0, count + 2, dtype=np.float32)[1:-1, None]
        start = frames[:count] + shares * zero_if_missing(origin - frames[0])
        return np.concatenate([start, frames[count:]])

    def _home(self, before: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Signers often rest as they do at a clip's edge, but may stop anywhere."""
        random = self._random
        if random.random() < 0.4:
            edges = (before[-1], other[0], other[-1])
            return edges[random.integers(len(edges))]
        frame = self._frame_of(other)
        towards_middle = zero_if_missing(other - frame).mean(0)
        return frame + random.random() * towards_middle

    def _movement(self, clip: np.ndarray) -> np.ndarray:
        """A stretch of the clip, measured from one of its own frames."""
        length = self._posture_length()
        there_and_back = self._random.integers(len(clip)) + np.arange(length)
        places = np.abs((there_and_back + len(clip)) % (2 * len(clip)) - len(clip))
        stretch = clip[np.minimum(places, len(clip) - 1)]
        return zero_if_missing(stretch - self._frame_of(stretch))

    def _recorded_rest(self) -> np.ndarray:
        rest = self._recorded[self._random.integers(len(self._recorded))]
        length = self._posture_length()
        start = self._random.integers(max(1, len(rest) - length + 1))
        return rest[start : start + length]

    def _posture_length(self) -> int:
        return self._length(_BRIEF_S if self._random.random() < 0.5 else _LONG_S)

    def _length(self, seconds: tuple[float, float]) -> int:
        return max(1, round(self._random.uniform(*seconds) * self._frames_a_second))

    def _frame_of(self, clip: np.ndarray) -> np.ndarray:
        return clip[self._random.integers(len(clip))]
