"""GASLT's two measures of what an encoder has learned."""

import numpy as np

_ROWS_AT_ONCE = 1024  # so that the whole square of similarities never exists


def cumulative_attention_diagonality(weights: np.ndarray) -> float:
    """CAD (GASLT, section 3): 1 for the identity, and about 2/3 for a uniform map.

    weights: (frames, frames), with rows that sum to 1.
    """
    frames = len(weights)
    positions = np.arange(frames)
    distances = np.abs(positions[:, None] - positions)
    total_distance = float((weights * distances).sum())
    return 1 - total_distance / max(frames * (frames - 1), 1)


def average_similarity_difference(clips: np.ndarray, sentences: np.ndarray) -> float:
    """ASD (GASLT, section 3): the mean over pairs of |cos(e_i, e_j) - cos(s_i, s_j)|.

    clips: (clips, width), the e_i. sentences: (clips, any width), the s_i.
    """
    clips = _unit_length(clips)
    sentences = _unit_length(sentences)
    total = 0.0
    for start in range(0, len(clips), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        differences = clips[rows] @ clips.T - sentences[rows] @ sentences.T
        total += float(np.abs(differences).sum())
    pairs = len(clips) * (len(clips) - 1)
    return total / max(pairs, 1)


def _unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
