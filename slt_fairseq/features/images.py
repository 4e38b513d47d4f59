"""Reading the pictures of a video or a folder of frames, one at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, first_line, require_extra

VIDEO_ENDINGS = (
    ".mp4",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".m4v",
    ".wmv",
    ".mts",
    ".ts",
    ".flv",
    ".ogv",
    ".gif",
)
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
MAX_SIDE = 8192  # pixels
Picture = Callable[
    [], np.ndarray
]  # gives (height, width, 3) bytes; frames that resampling drops are never converted


def files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """In natural order, so that 10 follows 9."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in endings and not path.name.startswith(".")
    ]
    return list(require_extra("natsort", "video").natsorted(paths, key=lambda path: path.name))


def folder_pictures(folder: Path, fps: float) -> Iterator[tuple[Picture, float]]:
    for number, path in enumerate(files_in(folder, IMAGE_ENDINGS)):
        yield partial(read_image, path, path.name), number / fps


def read_image(
    source: Any,
    name: str,
    formats: tuple[str, ...] = ("PNG", "JPEG", "BMP", "WEBP", "TIFF"),
    side: int = MAX_SIDE,
) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(source, formats=formats) as image:
            _check_size(*image.size, side)
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} is not a whole image ({first_line(error)}).") from None


def _check_size(width: int, height: int, side: int = MAX_SIDE) -> None:
    if max(width, height) > side:
        raise InputError(
            f"frames of {width} × {height} are past the limit of {side} pixels a side."
        )


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    av = require_extra("av", "video")
    try:
        # As a file object, so that no name is taken for a URL; and no playlist may pull in other files.
        with (
            path.open("rb") as file,
            av.open(file, container_options={"protocol_whitelist": "none"}) as container,
        ):
            covers = av.stream.Disposition.attached_pic
            streams = [
                stream for stream in container.streams.video if not stream.disposition & covers
            ]
            if not streams:
                raise InputError("the file has no video stream.")
            if (codec := streams[0].codec_context) is None:
                raise InputError("the video's codec is unknown to FFmpeg. Save it as H.264.")
            _check_size(codec.width, codec.height)
            yield container, streams[0]
    except av.FFmpegError as error:
        raise InputError(
            f"the video is truncated or damaged, or is no video ({error.strerror})."
        ) from None


def _declared_seconds(container: Any, stream: Any) -> float | None:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):  # Matroska's, as the time at which the stream ends
        hours, minutes, seconds = map(float, tag.split(":"))
        return (
            hours * 3600
            + minutes * 60
            + seconds
            - float((stream.start_time or 0) * stream.time_base)
        )
    return container.duration / 1e6 if container.duration and len(container.streams) == 1 else None


def video_seconds(path: Path) -> float:
    with _open_video(path) as (container, stream):
        declared = _declared_seconds(container, stream)
        if declared is None:  # browsers' recorders write no duration
            stamps = [packet.pts or 0 for packet in container.demux(stream) if packet.size] or [0]
            return float((max(stamps) - min(stamps)) * stream.time_base) or len(stamps) / 25
        return declared


def video_pictures(path: Path, start: float = 0.0) -> Iterator[tuple[Picture, float]]:
    """Each picture with its time from the first one. With `start`, it begins at the key frame before that."""
    with _open_video(path) as (container, stream):
        declared, step = _declared_seconds(container, stream), 1 / float(stream.guessed_rate or 25)
        frames = container.decode(stream)
        first = next(frames, None)
        if first is None:
            raise InputError("the video is truncated: it has no frames.")
        origin, time = first.time or 0.0, 0.0
        if start > 2 and first.time is not None:
            container.seek(int((origin + start - 1) / stream.time_base), stream=stream)
            frames = container.decode(stream)
            found = next(frames, None)
            if found is None or found.time - origin > start:  # some containers seek only roughly
                yield from video_pictures(path)
                return
            first, time = found, found.time - origin
        yield partial(_upright, first), time
        last = first
        for last in frames:
            time = time + step if last.time is None else last.time - origin
            yield partial(_upright, last), time
        end = time + max(step, float((last.duration or 0) * stream.time_base))
        if declared is not None and end < declared - 0.25 - step:
            raise InputError(
                f"the video is truncated: it stops at {end:.1f} s of {declared:.1f} s."
            )


def _upright(frame: Any) -> np.ndarray:
    return np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
