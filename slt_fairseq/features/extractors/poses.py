"""Features from files of key points."""

from dataclasses import replace

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors.base import PoseExtractor, register_extractor
from slt_fairseq.features.sources import Poses, Source


@register_extractor("points")
class Points(PoseExtractor):
    """The points that lie in the picture, for a network's key point front end."""

    def complete(self, example: Source) -> None:
        poses = self.peek(example)
        self.spec = self.spec_of(poses)
        if len(poses.pictured) < poses.points.shape[1]:
            self.notices.add("world landmarks are left out: they repeat the body, in metres.")
        if poses.had_depth:
            self.notices.add("depth is left out, since tools disagree on its unit.")

    def spec_of(self, poses: Poses) -> ExtractorSpec:
        counts = poses.components.items()
        in_picture = {name: count for name, count in counts if "WORLD" not in name.upper()}
        return replace(self.spec, identity=_described(in_picture), points=poses.layout)

    def frames(self, poses: Poses) -> np.ndarray:
        points = _from_the_shoulders(poses)
        if len(poses.pictured) < points.shape[1]:
            points = points.take(poses.pictured, axis=1)
        found = np.isfinite(points[..., 0]) & np.isfinite(points[..., 1])
        points[~found] = np.nan
        return points.reshape(len(points), -1)


@register_extractor("pose")
class PlainValues(PoseExtractor):
    """Every value of the file, with 0 for a missing point. Models of release 0.1 take these."""

    def complete(self, example: Source) -> None:
        self.spec = self.spec_of(self.peek(example))

    def spec_of(self, poses: Poses) -> ExtractorSpec:
        return replace(self.spec, identity=_described(poses.components))

    def frames(self, poses: Poses) -> np.ndarray:
        points = np.nan_to_num(_from_the_shoulders(poses), nan=0, posinf=0, neginf=0)
        return points.reshape(len(points), -1)


def _described(components: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in components.items())


def _from_the_shoulders(poses: Poses) -> np.ndarray:
    """(frames, points, 2), measured from between the shoulders, in shoulder widths.

    A frame without both shoulders uses the last that had them, so nothing depends on a later one.
    """
    left = poses.points[:, poses.shoulders[0]]
    right = poses.points[:, poses.shoulders[1]]
    # One by one, since a sum along an axis rounds otherwise than release 0.1 did.
    widths = np.sqrt([apart.dot(apart) for apart in left - right])
    has_shoulders = widths > 1e-6
    if not has_shoulders.any() and np.isfinite(poses.points).any():
        raise InputError(
            "no frame shows both shoulders, so the points cannot be centred and scaled."
        )
    latest = np.maximum.accumulate(np.where(has_shoulders, np.arange(len(widths)), -1))
    centres = ((left + right) / 2)[latest]
    centres[latest < 0] = np.nan
    measured = poses.points - centres[:, None]
    measured /= widths[latest, None, None]
    return np.asarray(measured, np.float32)
