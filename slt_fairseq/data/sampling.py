"""A sample of a split's frames, small enough to take statistics from."""

import numpy as np

from slt_fairseq.data.prepared import Split

_SAMPLED_CLIPS = 200
_SAMPLED_VALUES = 5_000_000
_SHORTEST_SAMPLE = 25  # frames, which show movement at any usual rate


def sample_clips(split: Split) -> list[np.ndarray]:
    """The middles of clips from all over the split."""
    count = min(len(split), _SAMPLED_CLIPS)
    samples = []
    for index in np.linspace(0, len(split) - 1, count).round().astype(int):
        frames = split.frames(index)
        most = max(_SAMPLED_VALUES // (count * frames.shape[1]), _SHORTEST_SAMPLE)
        start = max(len(frames) - most, 0) // 2
        samples.append(np.array(frames[start : start + most]))
    return samples
