"""Video files. A moment and its picture are those that `ffmpeg -ss` shows."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.features.images import Picture, check_size
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.resampling import ROUNDING
from slt_fairseq.features.sources.base import PictureSource, register_source
from slt_fairseq.features.sources.numbering import choose_view

VIDEO_ENDINGS = (
    *(".mp4", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".m4v", ".wmv", ".mts", ".ts"),
    *(".flv", ".ogv", ".gif", ".m2ts", ".m2v", ".mxf", ".vob", ".mod", ".dv", ".asf", ".qt"),
    *(".3gp", ".3g2", ".f4v", ".divx", ".ogg", ".rm", ".nut", ".y4m", ".h264", ".hevc", ".mjpeg"),
)
_IN_DECODING_ORDER = ("avi", "asf")  # containers that store no times of presentation
_MISTIMED_AFTER_A_SEEK = ("mpeg", "mpegvideo")  # they stamp only some frames
# Not playlists, which would open other files. The last few hold sound, and get a clearer error.
_CONTAINERS = (
    "mov,matroska,avi,asf,mpeg,mpegts,mpegvideo,flv,ogg,gif,mxf,dv,rm,nut,ivf,yuv4mpegpipe,"
    "h264,hevc,m4v,mjpeg,jpeg_pipe,wav,mp3,aac,flac"
)
_MAY_LACK = 0.25  # seconds at the end, before a video counts as truncated


@register_source("video")
class VideoFile(PictureSource):
    endings = VIDEO_ENDINGS

    def seconds(self) -> float:
        with self._open() as video:
            return video.seconds()

    def pictures(
        self, start: float = 0.0, square_pixels: bool = False
    ) -> Iterator[tuple[Picture, float]]:
        lead = 0.5  # seconds. Some containers seek only roughly, so this grows until it is enough
        while True:
            with self._open() as video:
                timed = video.frames(start - lead)
                opening = list(islice(timed, 2))  # it takes two to tell how long a frame lasts
                if start > lead and (len(opening) < 2 or opening[0][1] > start - lead / 2):
                    lead *= 4
                    continue
                for frame, time in chain(opening, timed):
                    yield partial(video.as_played, frame, square_pixels), time
                return

    @contextmanager
    def _open(self) -> Iterator["_Decoder"]:
        av = require_extra("av", "video")
        options = {"protocol_whitelist": "none", "format_whitelist": _CONTAINERS}
        try:
            with self._file() as file, av.open(file, container_options=options) as container:
                yield _Decoder(container, self._stream(container))
        except av.FFmpegError as error:
            raise InputError(
                f"the video is truncated or damaged, or is no video ({error.strerror})."
            ) from None

    def _file(self) -> AbstractContextManager[BinaryIO]:
        """A file object, so that no name is taken for a URL."""
        return self.path.open("rb")

    def _stream(self, container: Any) -> Any:
        from av.stream import Disposition

        streams: dict[str, Any] = {}
        for stream in container.streams.video:
            if not stream.disposition & Disposition.attached_pic:
                streams[f"stream {len(streams) + 1}"] = stream
        if not streams:
            raise InputError("the file has no video stream.")
        stream = streams[choose_view(streams, self.options.view)]
        if stream.codec_context is None:
            raise InputError("the video's codec is unknown to FFmpeg. Save it as H.264.")
        check_size(stream.codec_context.width, stream.codec_context.height)
        return stream


@dataclass(frozen=True)
class OpenVideo:
    """A video in a seekable binary file that is open already, such as an upload."""

    file: BinaryIO
    name: str

    def __str__(self) -> str:
        return self.name


class BorrowedVideo(VideoFile):
    def __init__(self, video: OpenVideo, options: ReadOptions) -> None:
        super().__init__(Path(video.name), options)
        self._video = video

    def _file(self) -> AbstractContextManager[BinaryIO]:
        self._video.file.seek(0)
        return nullcontext(self._video.file)


class _Decoder:
    def __init__(self, container: Any, stream: Any) -> None:
        from av.video.reformatter import VideoReformatter

        self._container = container
        self._stream = stream
        self._step = 1 / float(stream.guessed_rate or 25)
        self._start = (container.start_time or 0) / 1e6
        self._pixel_shape = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()  # setting one up costs more than a picture
        self._reached = 0.0  # the end of the latest packet of any stream
        stream.codec_context.thread_count = 1  # the cores go to other recordings

    def seconds(self) -> float:
        declared = self._declared_end()
        if declared is not None:
            return declared
        packets = self._container.demux(self._stream)  # browsers' recorders write no duration
        stamps = [packet.pts or 0 for packet in packets if packet.size] or [0]
        lasts = float((max(stamps) - min(stamps)) * self._stream.time_base)
        return self._delay() + (lasts or len(stamps) * self._step)

    def frames(self, start: float) -> Iterator[tuple[Any, float]]:
        """Each frame with its time, from about the key frame before `start`."""
        packets = self._packets()
        frames = _decoded(packets)
        first = next(frames, None)
        if first is None:
            raise InputError("the video is truncated: it has no frames.")
        first_stamp = self._stamp(first)
        time = self._delay(first)
        origin = (first_stamp or 0.0) - time
        if start > time and first_stamp is not None:
            frames = _decoded(self._skipped_to(origin + start, packets))
            first = next((frame for frame in frames if frame.key_frame), None)
            stamp = None if first is None else self._stamp(first)
            if stamp is None:
                return
            time = stamp - origin
        yield first, time
        last: Any = first
        for last in frames:
            stamp = self._stamp(last)
            time = time + self._step if stamp is None else stamp - origin
            yield last, time
        lasts = float((last.duration or 0) * self._stream.time_base)
        self._require_whole(time + max(lasts, self._step))

    def as_played(self, frame: Any, square_pixels: bool) -> np.ndarray:
        width = round(frame.width * self._pixel_shape) if square_pixels else frame.width
        check_size(width, frame.height)
        picture = self._reformatter.reformat(frame, width=width, format="rgb24").to_ndarray()
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return np.asarray(picture)
        return _transformed(picture, np.frombuffer(matrix, np.int32).reshape(3, 3))

    def _packets(self) -> Iterator[Any]:
        for packet in self._container.demux():
            if packet.dts is not None:
                end = float((packet.dts + (packet.duration or 0)) * packet.time_base)
                self._reached = max(self._reached, end)
            if packet.stream.index == self._stream.index:
                yield packet

    def _skipped_to(self, seconds: float, packets: Iterator[Any]) -> Iterator[Any]:
        """The packets from about the key frame before this moment."""
        stamp = int(seconds / self._stream.time_base)
        if self._container.format.name not in _MISTIMED_AFTER_A_SEEK:
            self._container.seek(stamp, stream=self._stream)
            return self._packets()
        self._stream.codec_context.flush_buffers()
        since_key_frame: list[Any] = []
        for packet in packets:
            if packet.is_keyframe:
                since_key_frame.clear()
            since_key_frame.append(packet)
            if packet.dts is not None and packet.dts >= stamp:
                break
        return chain(since_key_frame, packets)

    def _stamp(self, frame: Any) -> float | None:
        stamp = frame.dts if self._container.format.name in _IN_DECODING_ORDER else frame.pts
        return None if stamp is None else float(stamp * self._stream.time_base)

    def _delay(self, first: Any = None) -> float:
        """How long after the container's start the pictures begin.

        In whole frames, since a moment between two frames' times shows the later one in ffmpeg.
        """
        if self._container.start_time is None:  # a bare stream, which has no container
            return 0.0
        begins = float((self._stream.start_time or 0) * self._stream.time_base)
        if first is not None and self._container.format.name not in _IN_DECODING_ORDER:
            begins = first.time or 0.0
        frames = math.floor((begins - self._start + ROUNDING) / self._step)
        return max(frames, 0) * self._step

    def _declared_end(self) -> float | None:
        stream = self._stream
        if stream.duration:
            return self._delay() + float(stream.duration * stream.time_base)
        tag = stream.metadata.get("DURATION")  # Matroska's: the time at which the stream ends
        if tag:
            hours, minutes, seconds = map(float, tag.split(":"))
            return hours * 3600 + minutes * 60 + seconds - self._start
        if self._container.duration and len(self._container.streams) == 1:
            return float(self._container.duration / 1e6)
        return None

    def _require_whole(self, end: float) -> None:
        declared = self._declared_end()
        if declared is None:
            return
        if self._container.format.name == "asf":  # which gives each stream the longest's duration
            declared -= self._delay()
            end = max(end, self._reached)
        if end < declared - _MAY_LACK - self._step:
            raise InputError(
                f"the video is truncated: it stops at {end:.1f} s of {declared:.1f} s."
            )


def _decoded(packets: Iterator[Any]) -> Iterator[Any]:
    for packet in packets:
        yield from packet.decode()


def _transformed(picture: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a display matrix, which moves the pixel at the row vector (x, y) to (x, y) @ matrix."""
    (x_to_x, x_to_y), (y_to_x, y_to_y) = matrix[:2, :2].astype(float)
    degrees = round(math.degrees(math.atan2(x_to_y, x_to_x)))  # clockwise
    if x_to_x * y_to_y < x_to_y * y_to_x:  # a mirror image, which is a flip and then a turn
        picture = picture[::-1]
    if degrees % 90 == 0:
        return np.rot90(picture, -degrees // 90)
    from PIL import Image

    return np.asarray(Image.fromarray(picture).rotate(-degrees, Image.Resampling.BILINEAR))
