"""Single pictures: (height, width, 3) arrays of RGB bytes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.features.extractor_spec import Crop

IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
MAX_SIDE = 8192  # pixels
Picture = Callable[[], np.ndarray]  # so that frames which resampling drops are never converted


def read_image(
    source: Any,
    name: str,
    formats: tuple[str, ...] = ("PNG", "JPEG", "BMP", "WEBP", "TIFF"),
    side: int = MAX_SIDE,
) -> np.ndarray:
    """Read a path or an open file, turned the way that its EXIF tag asks."""
    require_extra("PIL", "video")
    from PIL import Image, ImageOps

    try:
        with Image.open(source, formats=formats) as image:
            check_size(*image.size, side)
            return _as_rgb(ImageOps.exif_transpose(image), name)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} is not a whole image ({first_line(error)}).") from None


def _as_rgb(image: Any, name: str) -> np.ndarray:
    if image.mode.startswith("I;16"):  # Pillow would clip 16-bit grey, and not scale it
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        return np.stack([grey] * 3, axis=-1)
    if image.mode in ("I", "F"):
        raise InputError(
            f"{name} holds 32-bit values, which do not say what is white. Save it in 8 or 16 bits."
        )
    return np.asarray(image.convert("RGB"))


def check_size(width: int, height: int, side: int = MAX_SIDE) -> None:
    if max(width, height) > side:
        raise InputError(
            f"frames of {width} × {height} are past the limit of {side} pixels a side."
        )


def check_picture(picture: np.ndarray) -> None:
    is_rgb = picture.ndim == 3 and picture.shape[2] == 3
    if not is_rgb or picture.dtype != np.uint8 or not picture.size:
        raise InputError(
            f"a picture must be (height, width, 3) bytes, not {picture.shape} of {picture.dtype}."
        )


def crop_box(picture: np.ndarray, crop: Crop | None) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a crop, in pixels."""
    height, width = picture.shape[:2]
    left, top, right, bottom = crop or (0, 0, 1, 1)
    return (
        int(left * width),
        int(top * height),
        math.ceil(right * width),
        math.ceil(bottom * height),
    )


def cropped(picture: np.ndarray, crop: Crop | None) -> np.ndarray:
    left, top, right, bottom = crop_box(picture, crop)
    return picture[top:bottom, left:right]


def squeezed(picture: np.ndarray, size: int) -> np.ndarray:
    """The whole picture in a square, so that nothing at its edges is lost."""
    from PIL import Image

    return np.asarray(Image.fromarray(picture).resize((size, size), Image.Resampling.BILINEAR))
