"""Drawing the key points on a video, so that the user sees what a model would get."""

import os
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.common.files import claimed, staged
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.features.extractors import PictureExtractor, choose_extractor
from slt_fairseq.features.options import ExtractOptions
from slt_fairseq.features.reader import reading
from slt_fairseq.features.remarks import NOBODY, Remarks
from slt_fairseq.features.resampling import resampled
from slt_fairseq.features.sources import PictureSource, open_source

Location = str | os.PathLike[str]
_COLOURS = {"body": "#ffffff", "face": "#f0e442", "left_hand": "#56b4e9", "right_hand": "#e69f00"}
_FINGERS = [(0, *range(base, base + 4)) for base in range(1, 21, 4)]  # each from the wrist
_ARMS_AND_TRUNK = [(15, 13, 11, 12, 14, 16), (11, 23, 24, 12)]
_LINES = {"body": _ARMS_AND_TRUNK, "face": [], "left_hand": _FINGERS, "right_hand": _FINGERS}


def draw_points(
    video: Location, out: Location, overwrite: bool = False, **options: Any
) -> list[str]:
    """Write an MP4 of the pictures that Holistic reads, with its points. Returns remarks on them.

    `options` are `fps`, and those for reading a recording, such as `crop` and `person`.
    """
    settings = ExtractOptions(extractor="holistic", **options)
    video = Path(video)
    out = Path(out)
    if out.suffix.lower() != ".mp4":
        raise InputError(f"the drawing is an MP4 video, so --out must end in .mp4, unlike {out}.")
    remarks = Remarks()
    with claimed(out, inputs=[video], overwrite=overwrite):
        with reading(video):
            source = open_source(video, settings)
            if not isinstance(source, PictureSource):
                raise InputError("this has no pictures to draw on.")
        extractor = choose_extractor(source, settings)
        assert isinstance(extractor, PictureExtractor)
        with staged(out) as draft:
            _write_video(draft, _drawn(source, extractor, remarks), extractor.spec.fps)
    return remarks.lines()


def _drawn(
    source: PictureSource, extractor: PictureExtractor, remarks: Remarks
) -> Iterator[np.ndarray]:
    extractor = extractor.for_recording(source, 0)
    layout = extractor.spec.points
    assert layout is not None
    with reading(source.path):
        for shown in resampled(source.pictures(square_pixels=True), extractor.spec.fps):
            picture = shown()
            points = extractor.encode([[picture]])
            remarks.found.add(points, layout)
            yield _with_points(picture, points[0, :, :2], layout)
    nobody = set() if remarks.found.signer else {NOBODY}
    remarks.add(str(source.path), source.notices | extractor.notices | nobody)


def _with_points(picture: np.ndarray, points: np.ndarray, layout: PointLayout) -> np.ndarray:
    """points: (points, 2), in pixels."""
    from PIL import Image, ImageDraw

    image = Image.fromarray(picture)
    pen = ImageDraw.Draw(image)
    thickness = max(1, round(min(image.size) / 300))
    for part, indices in layout.parts.items():
        its_points = points[list(indices)]
        if np.isnan(its_points).any():  # MediaPipe finds a part whole, or not at all
            continue
        for line in _LINES[part]:
            for start, end in pairwise(line):
                pen.line([*its_points[start], *its_points[end]], _COLOURS[part], thickness)
        if part != "body":
            radius = thickness / 2 if part == "face" else 1.5 * thickness
            for point in its_points:
                pen.ellipse([*(point - radius), *(point + radius)], _COLOURS[part])
    return np.asarray(image)


def _write_video(path: Path, pictures: Iterator[np.ndarray], fps: float) -> None:
    av = require_extra("av", "video")
    first = next(pictures)
    height, width = first.shape[:2]
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate=rate, options={"preset": "veryfast"})
        stream.codec_context.width = width + width % 2  # players need even sides
        stream.codec_context.height = height + height % 2
        stream.codec_context.pix_fmt = "yuv420p"
        for picture in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
