"""From timed pictures to features. Files and cameras both go through this, and so agree."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from slt_fairseq.features.extractors import PictureExtractor
from slt_fairseq.features.images import Picture, check_picture
from slt_fairseq.features.resampling import Resampler

Window = list[np.ndarray]


class FeatureStream:
    def __init__(self, extractor: PictureExtractor, first: int = 0, batch: int = 1) -> None:
        """`first` is the first feature wanted. Up to `batch` wait to be encoded together."""
        self._extractor = extractor
        self._spec = extractor.spec
        self._batch = batch
        self._from_the_start = first == 0
        self._resampler: Resampler[Picture] = Resampler(self._spec.fps, first * self._spec.stride)
        self._ticks = 0
        self._on_show: Picture | None = None
        self._recent: deque[np.ndarray] = deque(maxlen=self._spec.window)
        self._waiting: list[Window] = []
        self._last: tuple[Window, np.ndarray] | None = None

    @property
    def notices(self) -> set[str]:
        """What the user should know about the pictures so far, such as a second person."""
        return self._extractor.notices

    def push(self, picture: np.ndarray | Picture, seconds: float) -> list[np.ndarray]:
        """Take a (height, width, 3) RGB picture that appears this far into the recording.

        Returns the new features, each (width,).
        """
        if callable(picture):
            shown = picture
        else:
            check_picture(picture)
            array = picture.copy()  # a camera may reuse its buffer while this is still on show

            def shown() -> np.ndarray:
                return array

        return list(self._features(self._resampler.push(shown, seconds)))

    def finish(self) -> list[np.ndarray]:
        features = list(self._features(self._resampler.finish()))
        lacking = self._spec.window - self._ticks
        if self._from_the_start and self._ticks and lacking > 0:
            held = [self._recent[-1]] * lacking  # a clip shorter than the window holds its end
            self._waiting.append([*self._recent, *held])
        return features + self._encode()

    def _features(self, pictures: Iterable[Picture]) -> Iterator[np.ndarray]:
        for picture in pictures:
            if picture is self._on_show:
                self._recent.append(self._recent[-1])
            else:
                self._recent.append(self._extractor.prepared(picture()))
            self._on_show = picture
            self._ticks += 1
            beyond = self._ticks - self._spec.window
            if beyond >= 0 and beyond % self._spec.stride == 0:
                self._waiting.append(list(self._recent))
            if len(self._waiting) >= self._batch:
                yield from self._encode()

    def _encode(self) -> list[np.ndarray]:
        windows = self._waiting
        self._waiting = []
        if not windows:
            return []
        if len(windows) == 1 and self._last is not None:
            # A held picture costs nothing, so a camera that drops frames can catch up.
            last_window, last_feature = self._last
            if all(new is old for new, old in zip(windows[0], last_window)):
                return [last_feature]
        encoded = np.asarray(self._extractor.encode(windows), np.float32)
        features = list(encoded.reshape(len(windows), -1))
        self._last = (windows[-1], features[-1])
        return features
