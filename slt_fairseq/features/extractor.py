"""How features are made from a recording. Notes, prepared folders and checkpoints all store this."""

import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text, write_lines

NOTE = "slt-extract.json"
MAX_FPS = 240
Crop = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the frame


@dataclass(frozen=True)
class Extractor:
    kind: str  # "frames": an image encoder; "clips": an exported program over a window; "pose": key points
    fps: float  # the recording is resampled to this
    window: int = 1
    stride: int = 1
    encoder: str = ""  # a hub id or a path; only `identity` is checked
    identity: str = ""  # a hash of the encoder, or the layout of the key points
    size: int = 0  # of the square that frames are scaled to
    crop: Crop | None = None

    def __post_init__(self) -> None:
        if not 0.1 <= self.fps <= MAX_FPS:
            raise InputError(
                f"the rate must be from 0.1 to {MAX_FPS} frames a second, not {self.fps:g}."
            )
        if not 1 <= self.stride <= self.window <= 256:
            raise InputError(
                f"--stride {self.stride} must be from 1 to --window {self.window}, which is at most 256."
            )
        if self.crop is not None and not (
            len(self.crop) == 4 and all(0 <= a < b <= 1 for a, b in zip(self.crop, self.crop[2:]))
        ):
            raise InputError(
                f"--crop must be LEFT,TOP,RIGHT,BOTTOM as shares from 0 to 1, not {self.crop}."
            )

    @property
    def frame_ms(self) -> float:
        return round(1000 * self.stride / self.fps, 6)

    @property
    def lag_ms(self) -> float:
        return round(1000 * (self.window - self.stride) / self.fps, 6)

    def require_same(self, other: "Extractor", expected_by: str) -> None:
        """Where the encoder is kept, and where the signer stands, may differ."""
        if replace(other, encoder=self.encoder, crop=self.crop) != self:
            raise InputError(f"these features come from {other}, but {expected_by} {self}.")

    def __str__(self) -> str:
        if self.kind == "pose":
            return f"the pose layout ({self.identity}) at {self.fps:g} fps"
        windows = f", window {self.window}, stride {self.stride}" if self.kind == "clips" else ""
        return f"the frame encoder {self.encoder} ({self.identity[:12]}, {self.size} px, {self.fps:g} fps{windows})"

    def to_plain(self) -> dict[str, Any]:
        return {**asdict(self), "crop": self.crop and list(self.crop)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Extractor":
        return cls(**{**plain, "crop": plain["crop"] and tuple(plain["crop"])})


def write_note(folder: Path, extractor: Extractor) -> None:
    write_lines(folder / NOTE, [json.dumps(extractor.to_plain(), indent=1)])


def find_note(folder: Path) -> Extractor | None:
    """What `slt extract` recorded about the files in this folder."""
    note = folder / NOTE
    return _read_note(note, note.stat().st_mtime_ns) if note.exists() else None


@lru_cache(maxsize=64)
def _read_note(path: Path, changed: int) -> Extractor:
    try:
        return Extractor.from_plain(json.loads(read_text(path)))
    except (json.JSONDecodeError, TypeError, KeyError):
        raise InputError(f"{path} is damaged.") from None
