"""Fitting the key point front end to a training set, before the first update."""

import logging
from dataclasses import replace

import numpy as np

from slt_fairseq.data.prepared import Split
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.points.discovery import find_hands
from slt_fairseq.nn.points.embedding import PointEmbedding

logger = logging.getLogger(__name__)

_SAMPLED_CLIPS = 200
_SAMPLED_VALUES = 5_000_000
_SHORTEST_SAMPLE = 25  # frames, which show movement at any usual rate


def with_hands_found(config: NetworkConfig, features: FeatureSpec, split: Split) -> NetworkConfig:
    """Settle `hand_points` where the layout names no hands, so that checkpoints record them."""
    layout = features.points
    if layout is None or layout.name != "unknown" or config.hand_points != "auto":
        return config
    clips = [clip.reshape(len(clip), -1, layout.dims) for clip in _sample(split)]
    hands = find_hands(clips, features.frame_ms)
    if hands == "none":
        logger.info("no points move together as a hand; --hand-points can name some")
    else:
        logger.info(f"the points {hands} move together as hands; --hand-points can name others")
    return replace(config, hand_points=hands)


def fit_geometry(network: Network, split: Split, is_inherited: bool) -> None:
    """An inherited front end keeps its choice of points, but learns this corpus's picture size."""
    front_end = network.encoder.frames
    if not isinstance(front_end, PointEmbedding):
        return
    geometry = front_end.geometry
    frames = np.concatenate(_sample(split))
    if not is_inherited:
        geometry.choose_points(frames)
    geometry.fit(frames)
    logger.info(f"the network reads {len(geometry.chosen)} of the {geometry.layout}")


def _sample(split: Split) -> list[np.ndarray]:
    """The middles of clips from all over the split."""
    count = min(len(split), _SAMPLED_CLIPS)
    samples = []
    for index in np.linspace(0, len(split) - 1, count).round().astype(int):
        frames = split.frames(index)
        most = max(_SAMPLED_VALUES // (count * frames.shape[1]), _SHORTEST_SAMPLE)
        start = max(len(frames) - most, 0) // 2
        samples.append(np.array(frames[start : start + most]))
    return samples
