"""How features are made from a recording. Features, prepared folders and checkpoints store this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout

MAX_FPS = 240
MAX_WINDOW = 256
Crop = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the frame


@dataclass(frozen=True)
class ExtractorSpec:
    """An extractor's name and all its settings."""

    kind: str  # the name under which the extractor is registered
    fps: float  # the recording is resampled to this
    window: int = 1  # pictures that make one feature
    stride: int = 1  # pictures from one feature to the next
    encoder: str = ""  # a hub id or a path; only `identity` is checked
    identity: str = ""  # a hash of the encoder, or the layout of the key points
    size: int = 0  # of the square that pictures are scaled to; 0 leaves them as they are
    crop: Crop | None = None
    points: PointLayout | None = None  # if the features are key points
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)  # its own options

    def __post_init__(self) -> None:
        if not 0.1 <= self.fps <= MAX_FPS:
            raise InputError(
                f"the rate must be from 0.1 to {MAX_FPS} frames a second, not {self.fps:g}."
            )
        if not 1 <= self.stride <= self.window <= MAX_WINDOW:
            raise InputError(
                f"--stride {self.stride} must be from 1 to --window {self.window}, "
                f"which is at most {MAX_WINDOW}."
            )
        check_crop(self.crop)

    @property
    def frame_ms(self) -> float:
        return round(1000 * self.stride / self.fps, 6)

    @property
    def lag_ms(self) -> float:
        return round(1000 * (self.window - self.stride) / self.fps, 6)

    def require_same(self, other: "ExtractorSpec", expected_by: str) -> None:
        """Where the encoder is kept, and where the signer stands, may differ."""
        if replace(other, encoder=self.encoder, crop=self.crop) != self:
            raise InputError(f"these features come from {other}, but {expected_by} {self}.")

    def __str__(self) -> str:
        rate = f"{self.fps:g} fps"
        if self.kind == "holistic":
            return f"MediaPipe Holistic at {rate}"
        if self.kind == "points":
            return f"the pose layout ({self.identity}) at {rate}"
        if self.kind == "pose":
            return f"the pose layout ({self.identity}) at {rate}, made with --extractor pose"
        details = [self.identity[:12], f"{self.size} px", rate]
        if self.window > 1:
            details.append(f"window {self.window}, stride {self.stride}")
        details += [f"{key}={value}" for key, value in self.settings.items()]
        name = f"frame encoder {self.encoder}" if self.encoder else f"extractor {self.kind}"
        return f"the {name} ({', '.join(filter(None, details))})"

    def to_plain(self) -> dict[str, Any]:
        """The first release reads this unless there are `points` or `settings`."""
        plain: dict[str, Any] = {
            "kind": self.kind,
            "fps": self.fps,
            "window": self.window,
            "stride": self.stride,
            "encoder": self.encoder,
            "identity": self.identity,
            "size": self.size,
            "crop": list(self.crop) if self.crop else None,
        }
        if self.points is not None:
            plain["points"] = self.points.to_plain()
        if self.settings or self.kind not in ("frames", "clips", "pose"):
            plain["settings"] = dict(self.settings)
        return plain

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "ExtractorSpec":
        crop = tuple(plain["crop"]) if plain["crop"] else None
        points = PointLayout.from_plain(plain["points"]) if "points" in plain else None
        return cls(**{**plain, "crop": crop, "points": points})


def check_crop(crop: Crop | None) -> None:
    if crop is None:
        return
    if len(crop) == 4:
        left, top, right, bottom = crop
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return
    raise InputError(f"--crop must be LEFT,TOP,RIGHT,BOTTOM as shares from 0 to 1, not {crop}.")
