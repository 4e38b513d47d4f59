"""Fitting the key point front end to a training set, before the first update."""

import logging
from dataclasses import replace

import numpy as np

from slt_fairseq.data.prepared import Split
from slt_fairseq.data.sampling import sample_clips
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.points.discovery import find_hands
from slt_fairseq.nn.points.embedding import PointEmbedding

logger = logging.getLogger(__name__)


def with_hands_found(config: NetworkConfig, features: FeatureSpec, split: Split) -> NetworkConfig:
    """Settle `hand_points` where the layout names no hands, so that checkpoints record them."""
    layout = features.points
    if layout is None or layout.name != "unknown" or config.hand_points != "auto":
        return config
    clips = [clip.reshape(len(clip), -1, layout.dims) for clip in sample_clips(split)]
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
    frames = np.concatenate(sample_clips(split))
    if not is_inherited:
        geometry.choose_points(frames)
    geometry.fit(frames)
    logger.info(f"the network reads {len(geometry.chosen)} of the {geometry.layout}")
