"""From timed pictures to features. Files and cameras both go through this, so their features are equal."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractor import Extractor
from slt_fairseq.features.images import Picture
from slt_fairseq.features.resampling import Resampler

if TYPE_CHECKING:
    from slt_fairseq.features.encoders import PictureEncoder


class FeatureStream:
    def __init__(
        self, extractor: Extractor, encoder: "PictureEncoder", first: int = 0, batch: int = 1
    ) -> None:
        """`first` is the number of the first feature wanted. Up to `batch` features wait to be encoded together."""
        self._extractor, self._encoder, self._batch = extractor, encoder, batch
        self._resampler: Resampler[Picture] = Resampler(extractor.fps, first * extractor.stride)
        self._recent: deque[np.ndarray] = deque(maxlen=extractor.window)
        self._ticks, self._pads = 0, first == 0
        self._picture: Picture | None = None
        self._waiting: list[list[np.ndarray]] = []
        self._last: tuple[list[np.ndarray], np.ndarray] | None = None

    def push(self, picture: np.ndarray | Picture, seconds: float) -> list[np.ndarray]:
        """Take a (height, width, 3) RGB picture that appears this far into the recording. Returns new features."""
        return list(
            self._features(
                self._resampler.push(picture if callable(picture) else lambda: picture, seconds)
            )
        )

    def finish(self) -> list[np.ndarray]:
        features = list(self._features(self._resampler.finish()))
        if (
            self._pads and 0 < self._ticks < self._extractor.window
        ):  # a clip shorter than the window holds its last frame
            self._waiting.append(
                [*self._recent, *[self._recent[-1]] * (self._extractor.window - self._ticks)]
            )
        return features + self._encode()

    def _features(self, pictures: Iterable[Picture]) -> Iterator[np.ndarray]:
        for picture in pictures:
            self._recent.append(
                self._recent[-1] if picture is self._picture else self._scaled(picture())
            )
            self._picture = picture
            self._ticks += 1
            beyond = self._ticks - self._extractor.window
            if beyond >= 0 and beyond % self._extractor.stride == 0:
                self._waiting.append(list(self._recent))
            if len(self._waiting) >= self._batch:
                yield from self._encode()

    def _encode(self) -> list[np.ndarray]:
        windows, self._waiting = self._waiting, []
        if (
            len(windows) == 1
            and self._last
            and all(a is b for a, b in zip(windows[0], self._last[0]))
        ):
            return [
                self._last[1]
            ]  # a held picture costs nothing, so a camera that drops frames can catch up
        features = list(self._encoder(windows)) if windows else []
        self._last = (windows[-1], features[-1]) if windows else self._last
        return features

    def _scaled(self, picture: np.ndarray) -> np.ndarray:
        """The whole frame, or the crop, squeezed into the encoder's square: nothing at the edges is lost."""
        from PIL import Image

        if (
            picture.ndim != 3
            or picture.shape[2] != 3
            or picture.dtype != np.uint8
            or not picture.size
        ):
            raise InputError(
                f"a picture must be (height, width, 3) bytes, not {picture.shape} of {picture.dtype}."
            )
        image, size = Image.fromarray(picture), self._extractor.size
        if self._extractor.crop:
            left, top, right, bottom = np.multiply(self._extractor.crop, image.size * 2)
            image = image.crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))
        return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
