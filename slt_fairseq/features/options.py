"""What the user says about the recordings at hand, and about the features to make of them."""

import os
from argparse import Namespace
from dataclasses import dataclass, fields
from typing import TypeVar

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractor_spec import MAX_FPS, Crop, check_crop

Options = TypeVar("Options", bound="ReadOptions")


@dataclass(frozen=True)
class ReadOptions:
    """How to read recordings. Each field is also a flag."""

    frame_encoder: str | None = None
    source_fps: float | None = None  # of folders, which do not record it
    crop: Crop | None = None
    view: str | None = None  # which camera, of a recording that holds several
    person: int | None = None  # whom to follow, counted from the left of the picture
    device: str | None = None  # for a frame encoder; by default a GPU if there is one

    def __post_init__(self) -> None:
        check_crop(self.crop)
        if self.source_fps is not None and not 0.1 <= self.source_fps <= MAX_FPS:
            raise InputError(
                f"--source-fps must be from 0.1 to {MAX_FPS} frames a second, "
                f"not {self.source_fps:g}."
            )
        if self.person is not None and self.person < 1:
            raise InputError(f"--person counts from 1, the leftmost, so {self.person} is nobody.")

    @classmethod
    def of(cls: type[Options], args: Namespace) -> Options:
        """Take the fields that a command has as flags."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: getattr(args, name) for name in names if hasattr(args, name)})

    def folder_fps(self) -> float:
        if self.source_fps is None:
            raise InputError("numbered frames do not record their rate. Give --source-fps.")
        return self.source_fps


@dataclass(frozen=True)
class ExtractOptions(ReadOptions):
    """How to make new features. What is left out is the extractor's default."""

    extractor: str | None = None  # NAME, or NAME:KEY=VALUE,…
    fps: float | None = None
    window: int | None = None
    stride: int | None = None
    size: int | None = None
    jobs: int | None = None  # by default one a core

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None and not 16 <= self.size <= 2048:
            raise InputError(f"--size must be from 16 to 2048 pixels, not {self.size}.")
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be at least 1, not {self.jobs}.")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
