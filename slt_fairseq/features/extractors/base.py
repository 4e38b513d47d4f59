"""What an extractor is: a way from pictures or poses to frames of features."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np

from slt_fairseq.common.errors import located
from slt_fairseq.common.registry import Registry
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.images import cropped, squeezed
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.sources import PictureSource, Poses, PoseSource, Source

Windows = Sequence[Sequence[np.ndarray]]  # each a run of `spec.window` prepared pictures


class FeatureExtractor:
    """With `--jobs`, several threads call one extractor at once."""

    takes: ClassVar[str]  # the kind of source: "pictures" or "pose"
    defaults: ClassVar[Mapping[str, float]] = {"fps": 25}  # of fps, window, stride and size
    flags: ClassVar[tuple[str, ...]] = ()  # the options that it heeds, besides those in `defaults`
    options: Mapping[str, Any] = {}  # its own, which --extractor NAME:KEY=VALUE sets

    def __init__(self, spec: ExtractorSpec, reading: ReadOptions) -> None:
        self.spec = spec
        self.reading = reading
        self.options = {**self.options, **spec.settings}
        self.notices: set[str] = set()

    def complete(self, example: Source) -> None:
        """Before a new extraction, put into `spec` what only the extractor knows."""

    def sharing_cores(self) -> AbstractContextManager[object]:
        """A context in which several threads extract, so that each should keep to one core."""
        return nullcontext()


class PoseExtractor(FeatureExtractor, ABC):
    takes = "pose"
    flags = ("person",)
    _peeked: tuple[PoseSource, Poses] | None = None

    def peek(self, example: Source) -> Poses:
        """An example's poses, which are kept until `read` wants them."""
        assert isinstance(example, PoseSource)
        with located(example.path):
            self._peeked = (example, example.poses())
        return self._peeked[1]

    def read(self, source: PoseSource) -> Poses:
        peeked = self._peeked
        if peeked is None or peeked[0].path != source.path:
            return source.poses()
        self._peeked = None
        example, poses = peeked
        source.notices.update(example.notices)
        return poses

    @abstractmethod
    def frames(self, poses: Poses) -> np.ndarray:
        """(frames, width), one for each of the poses' frames. None may depend on a later one."""

    def spec_of(self, poses: Poses) -> ExtractorSpec:
        """`spec` as it would be for these poses, which tells whether they fit."""
        return self.spec


class PictureExtractor(FeatureExtractor, ABC):
    takes = "pictures"
    flags: ClassVar[tuple[str, ...]] = ("crop", "size")
    square_pixels: ClassVar[bool] = False  # whether anamorphic video must be stretched for it

    @property
    def batch(self) -> int:
        """How many windows of a file to encode at once."""
        return 1

    def load(self) -> None:
        """Load any model now, so that a fault in it is not blamed on a recording."""

    def for_recording(self, source: PictureSource | None, first_tick: int) -> "PictureExtractor":
        """The extractor for one recording, read from this tick on. A camera has no source."""
        return self

    def prepared(self, picture: np.ndarray) -> np.ndarray:
        """What `encode` gets of a (height, width, 3) picture."""
        picture = cropped(picture, self.spec.crop)
        return squeezed(picture, self.spec.size) if self.spec.size else picture

    @abstractmethod
    def encode(self, windows: Windows) -> np.ndarray:
        """(windows, width). A window's feature must not depend on the other windows."""


EXTRACTORS: Registry[type[FeatureExtractor]] = Registry("extractor")
register_extractor = EXTRACTORS.register
