"""The kinds of file and folder that can be read. An extension adds one with `register_source`."""

from slt_fairseq.features.sources import arrays, openpose, pictures, poses, video  # noqa: F401
from slt_fairseq.features.sources.base import (
    FeatureSource,
    PictureSource,
    Poses,
    PoseSource,
    Source,
    clip_endings,
    kind_of,
    open_source,
    register_source,
)
from slt_fairseq.features.sources.skeletons import SkeletonClip, clips_in
from slt_fairseq.features.sources.video import OpenVideo

__all__ = [
    "FeatureSource",
    "OpenVideo",
    "PictureSource",
    "PoseSource",
    "Poses",
    "SkeletonClip",
    "Source",
    "clip_endings",
    "clips_in",
    "kind_of",
    "open_source",
    "register_source",
]
