"""GASLT's two measures of what an encoder has learned."""

import numpy as np


def cumulative_attention_diagonality(weights: np.ndarray) -> float:
    """CAD of a (frames, frames) map whose rows sum to 1: it is 1 for the identity, and about 2/3 for a uniform map."""
    frames = len(weights)
    distances = np.abs(np.arange(frames)[:, None] - np.arange(frames))
    return 1 - float((weights * distances).sum()) / max(frames * (frames - 1), 1)


def average_similarity_difference(clips: np.ndarray, sentences: np.ndarray) -> float:
    """ASD: the mean over pairs of |cos(e_i, e_j) - cos(s_i, s_j)|. Both are (clips, any width)."""
    e, s = (
        rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
        for rows in (clips, sentences)
    )
    blocks = [
        slice(start, start + 1024) for start in range(0, len(e), 1024)
    ]  # never the whole square at once
    total = sum(float(np.abs(e[block] @ e.T - s[block] @ s.T).sum()) for block in blocks)
    return total / max(len(e) * (len(e) - 1), 1)
