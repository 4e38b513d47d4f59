"""What training frames tell about points whose meaning is unknown."""

from collections.abc import Sequence

import numpy as np

from slt_fairseq.common.errors import InputError

_MOVEMENT_MS = 300  # long enough for signing to outweigh a tracker's jitter
_TOGETHER = 0.35  # within hands we measured up to 0.3, and from one hand to the other over 0.6
_HAND_SIZES = range(10, 31)


def find_hands(clips: Sequence[np.ndarray], frame_ms: float) -> str:
    """The value of --hand-points for these (frames, points, dims) clips.

    A hand is a run of neighbouring points that move together. Of such runs, the two that move
    most are taken. A body's wrist may stand just before its hand, so the longer run is cut there.
    """
    lag = max(1, round(_MOVEMENT_MS / frame_ms))
    moves = np.concatenate([clip[lag:] - clip[:-lag] for clip in clips])
    own = _mean_length(moves)
    relative = _mean_length(np.diff(moves, axis=1))
    together = relative < _TOGETHER * (own[:-1] + own[1:])
    runs = np.split(np.arange(len(own)), np.flatnonzero(~together) + 1)
    candidates = [run for run in runs if len(run) in _HAND_SIZES]
    if not candidates:
        return "none"
    hands = sorted(candidates, key=lambda run: own[run].mean())[-2:]
    size = min(len(run) for run in hands)
    ends = sorted(int(run[-1]) for run in hands)
    return ",".join(f"{end - size + 1}-{end}" for end in ends)


def far_apart(points: np.ndarray, count: int) -> list[int]:
    """Choose `count` of these (frames, points, dims) points, each far from those before it.

    A dense cloud, such as a face mesh, then does not crowd out the arms.
    """
    distances = _mean_length(points - np.ma.masked_invalid(points).mean(1, keepdims=True).data)
    distances[np.isinf(distances)] = 0  # never seen
    chosen = []
    for _ in range(count):
        point = int(distances.argmax())
        chosen.append(point)
        distances = np.minimum(distances, _mean_length(points - points[:, point, None]))
        distances[point] = -1
    return sorted(chosen)


def usual_frame(
    points: np.ndarray, chosen: list[int], shoulders: tuple[int, int] | None
) -> tuple[np.ndarray, float]:
    """A centre and a unit of length for (frames, points, dims) points.

    They are the shoulders' usual middle and width. Without shoulders, they are the middle of the
    chosen points and their usual distance from it, which is of about that size.
    """
    if shoulders is not None:
        pairs = points[:, list(shoulders)]
        pairs = pairs[np.isfinite(pairs).all((1, 2))]
        widths = np.linalg.norm(pairs[:, 0, :2] - pairs[:, 1, :2], axis=1)
        if widths.any():
            return np.median(pairs.mean(1), 0), float(np.median(widths[widths > 0]))
    places = points[:, chosen].reshape(-1, points.shape[2])
    places = places[np.isfinite(places).all(1)]
    if not len(places):
        raise InputError("the training clips show no key points.")
    centre = np.median(places, 0)
    radii = np.linalg.norm(places - centre, axis=1)
    if not radii.any():
        raise InputError("all key points of the training clips lie in one place.")
    return centre, float(np.median(radii[radii > 0]))


def _mean_length(moves: np.ndarray) -> np.ndarray:
    """(frames, points, dims) → (points,), over the frames that have the point; else infinite."""
    lengths = np.linalg.norm(moves, axis=-1)
    counts = np.isfinite(lengths).sum(0)
    return np.where(counts > 0, np.nansum(lengths, 0) / np.maximum(counts, 1), np.inf)
