"""Choosing how a corpus's clips become frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.features.extractor import Crop, find_note
from slt_fairseq.features.frames import Span, check_timing
from slt_fairseq.features.reader import ClipReader, ReadOptions, kind_of


@dataclass(frozen=True)
class CorpusSettings:
    frame_ms: float | None = None
    lag_ms: float | None = None
    frame_encoder: str | None = None
    source_fps: float | None = None
    crop: Crop | None = None
    fps: float | None = None
    window: int | None = None
    stride: int | None = None
    size: int | None = None

    def __post_init__(self) -> None:
        check_timing(1.0 if self.frame_ms is None else self.frame_ms, self.lag_ms or 0.0)


def corpus_reader(
    recordings: Sequence[tuple[Path, Span | None]], settings: CorpusSettings, cache: Path
) -> ClipReader:
    """The first recording decides what a frame is, and the others are held to that."""
    note = None
    options = ReadOptions(settings.frame_encoder, settings.source_fps, settings.crop)
    if recordings:
        first = recordings[0][0]
        with located(first):
            is_ready_made = kind_of(first) == "features"
        if not is_ready_made:
            if (settings.fps and settings.frame_ms) or settings.lag_ms is not None:
                raise InputError("for video or poses, give --fps or --frame-ms, and no --lag-ms.")
            shape = (settings.window, settings.stride, settings.size)
            return ClipReader.extracting(first, options, settings.fps, settings.frame_ms, *shape)
        if any((settings.fps, settings.window, settings.stride, settings.size, settings.crop)):
            raise InputError(
                f"{first} holds features already, so the options for extraction do not apply."
            )
        note = find_note(first.parent)
    if note is None:
        if settings.frame_ms is None:
            raise InputError(
                "--frame-ms is needed: the milliseconds from one frame to the next, "
                "such as 40 for 25 fps."
            )
        return ClipReader(settings.frame_ms, settings.lag_ms or 0.0, None, options)
    for name, noted in (("frame", note.frame_ms), ("lag", note.lag_ms)):
        given = getattr(settings, f"{name}_ms")
        if given is not None and abs(given - noted) > 0.5:
            raise InputError(f"--{name}-ms is {given:g}, but `slt extract` noted {noted:g}.")
    return ClipReader(note.frame_ms, note.lag_ms, note, options)
