"""Features from a network that sees the whole picture. torch is imported only when one loads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from slt_fairseq.common.devices import choose_device
from slt_fairseq.common.errors import InputError
from slt_fairseq.features.extractors.base import PictureExtractor, Windows, register_extractor
from slt_fairseq.features.sources import Source

if TYPE_CHECKING:
    from slt_fairseq.features.extractors.networks import PictureNetwork

DEFAULT_ENCODER = "facebook/dinov2-small"
_GPU_BATCH = 32


def is_program(name: str) -> bool:
    return name.lower().endswith(".pt2")


@register_extractor("frames")
class FrameEncoder(PictureExtractor):
    """An image model of `transformers`, on each picture."""

    defaults: ClassVar[Mapping[str, float]] = {"fps": 12.5}
    flags = ("frame_encoder", "crop", "size")

    def complete(self, example: Source) -> None:
        name = self._name()
        if Path(name).exists():
            name = str(Path(name).resolve())
        size = self.spec.size or self.network.size
        self.spec = replace(self.spec, encoder=name, identity=self.network.identity, size=size)
        self.load()

    def load(self) -> None:
        if self.network.identity != self.spec.identity:
            raise InputError(
                f"the frame encoder {self._name()} ({self.network.identity[:12]}) is not the one "
                f"that was recorded, {self.spec.encoder} ({self.spec.identity[:12]})."
            )
        self.network.try_out(self.spec.window, self.spec.size)

    @property
    def batch(self) -> int:
        """On a CPU one at a time is as fast, and files and streams agree to the last bit."""
        return 1 if self.network.device.type == "cpu" else _GPU_BATCH

    def encode(self, windows: Windows) -> np.ndarray:
        return self.network(windows)

    @contextmanager
    def sharing_cores(self) -> Iterator[None]:
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)

    @cached_property
    def network(self) -> "PictureNetwork":
        from slt_fairseq.features.extractors.networks import ExportedProgram, ImageModel

        name = self._name()
        device = choose_device(self.reading.device or "auto")
        if is_program(name):
            return ExportedProgram(Path(name), device)
        return ImageModel(name, device)

    def _name(self) -> str:
        if self.reading.frame_encoder:
            return self.reading.frame_encoder
        if is_program(self.spec.encoder):  # a checkpoint or a folder may not start a program
            raise InputError(
                "name the clip encoder with --frame-encoder; "
                f"the features were made by {self.spec.encoder}."
            )
        if self.spec.kind == "clips":
            raise InputError("name the clip encoder, a .pt2 file, with --frame-encoder.")
        return self.spec.encoder or DEFAULT_ENCODER


@register_extractor("clips")
class ClipEncoder(FrameEncoder):
    """An exported program, such as I3D, on each window of pictures."""

    defaults: ClassVar[Mapping[str, float]] = {"fps": 25, "window": 8, "stride": 2}

    def _name(self) -> str:
        name = super()._name()
        if not is_program(name):
            raise InputError(f"a clip encoder is an exported program, ending in .pt2, not {name}.")
        return name
