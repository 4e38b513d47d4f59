"""A folder of images, one a frame."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from slt_fairseq.features.images import IMAGE_ENDINGS, Picture, read_image
from slt_fairseq.features.sources.base import PictureSource, register_source
from slt_fairseq.features.sources.numbering import numbered_frames


@register_source("images")
class ImageFolder(PictureSource):
    frame_endings = IMAGE_ENDINGS

    def seconds(self) -> float:
        return len(self._shown) / self.options.folder_fps()

    def pictures(
        self, start: float = 0.0, square_pixels: bool = False
    ) -> Iterator[tuple[Picture, float]]:
        fps = self.options.folder_fps()
        first = min(int(start * fps), len(self._shown)) - 2
        for number in range(max(first, 0), len(self._shown)):
            yield self._shown[number], number / fps

    @cached_property
    def _shown(self) -> list[Picture]:
        """The picture on show in each frame. Where a file is missing, the one before it stays."""
        files: dict[int, Path] = numbered_frames(self)
        shown: list[Picture] = []
        for number in range(max(files) + 1):
            if number in files:
                shown.append(partial(read_image, files[number], files[number].name))
            else:
                shown.append(shown[-1])
        return shown
