"""The ways from a recording to features. An extension adds one with `register_extractor`."""

from slt_fairseq.features.extractors import encoders, holistic, poses  # noqa: F401
from slt_fairseq.features.extractors.base import (
    EXTRACTORS,
    FeatureExtractor,
    PictureExtractor,
    PoseExtractor,
    register_extractor,
)
from slt_fairseq.features.extractors.choosing import choose_extractor

__all__ = [
    "EXTRACTORS",
    "FeatureExtractor",
    "PictureExtractor",
    "PoseExtractor",
    "choose_extractor",
    "register_extractor",
]
