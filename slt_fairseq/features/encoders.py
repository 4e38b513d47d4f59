"""The networks that turn pictures into features."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.nn.fast_linear import use_fast_linears

_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class PictureEncoder(ABC):
    identity: str
    size: int  # of the pictures it prefers
    # On a CPU one window at a time is as fast, and makes files and streams agree to the last bit.
    batch = 32 if _DEVICE.type == "cuda" else 1

    @abstractmethod
    def __call__(self, windows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """windows: each a run of (size, size, 3) pictures. Returns (windows, width)."""


class FrameEncoder(PictureEncoder):
    """An image model of `transformers`, by hub id or folder. Its code is never taken from there."""

    def __init__(self, name: str) -> None:
        transformers = require_extra("transformers", "video")
        transformers.utils.logging.disable_progress_bar()
        transformers.utils.logging.set_verbosity_error()
        try:
            self.processor = _image_processor(name)
            model = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, dtype=torch.float32
            )
        except Exception as error:  # the hub, transformers and torch each raise their own kinds
            raise InputError(
                f"cannot load the frame encoder {name} ({first_line(error)})."
            ) from None
        self.model = getattr(model, "vision_model", model).eval()
        if getattr(self.model, "pooler", None) is not None and self.model.config.model_type in (
            "vit",
            "deit",
        ):
            self.model.pooler = None  # their classifiers ship without it, so it would be random
        self.identity = self._hash()
        sizes = (
            self.processor.crop_size
            if getattr(self.processor, "do_center_crop", False)
            else self.processor.size
        )
        self.size = int(sizes.get("height") or sizes.get("shortest_edge"))
        use_fast_linears(self.model.to(_DEVICE))

    def _hash(self) -> str:
        settings = [
            getattr(self.processor, name, None)
            for name in ("image_mean", "image_std", "rescale_factor")
        ]
        digest = hashlib.sha256(json.dumps(settings).encode())
        # Not by name, since transformers renames weights between releases.
        for part in sorted(
            hashlib.sha256(value.contiguous().numpy()).digest()
            for value in self.model.state_dict().values()
        ):
            digest.update(part)
        return digest.hexdigest()

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        inputs = self.processor(
            [window[0] for window in windows],
            do_resize=False,
            do_center_crop=False,
            input_data_format="channels_last",
            return_tensors="pt",
        )
        output = self.model(pixel_values=inputs["pixel_values"].to(_DEVICE))
        pooled = getattr(output, "pooler_output", None)
        if pooled is None:
            states = output.last_hidden_state
            pooled = states.mean(1) if states.ndim == 3 else states.mean((2, 3))
        return np.asarray(pooled.flatten(1).cpu())


def _image_processor(name: str) -> Any:
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(name, trust_remote_code=False)


class ClipEncoder(PictureEncoder):
    """A program saved by `torch.export.save`. It takes (1, 3, window, size, size) RGB values from -1 to 1."""

    size = 224

    def __init__(self, path: Path) -> None:
        from torch.export.passes import move_to_device_pass

        self.path = path
        try:
            self.identity = hashlib.sha256(path.read_bytes()).hexdigest()
            self.model = move_to_device_pass(torch.export.load(path), _DEVICE).module()
        except Exception as error:
            raise InputError(
                f"cannot load {path} as an exported torch program ({first_line(error)})."
            ) from None

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        rows = []
        for window in windows:  # an exported program's batch size is usually fixed
            clip = (
                torch.from_numpy(np.stack(window))
                .to(_DEVICE)
                .permute(3, 0, 1, 2)[None]
                .contiguous()
                / 127.5
                - 1
            )
            try:
                output = self.model(clip)
                rows.append(output.reshape(output.shape[1], -1).mean(1))
            except (RuntimeError, AssertionError, AttributeError, IndexError) as error:
                raise InputError(
                    f"{self.path} does not turn {tuple(clip.shape)} into (1, width): {first_line(error)}. "
                    "Check --window and --size."
                ) from None
        return np.asarray(torch.stack(rows).float().cpu())


def is_program(name: str) -> bool:
    return name.lower().endswith(".pt2")


def load_encoder(name: str) -> PictureEncoder:
    return ClipEncoder(Path(name)) if is_program(name) else FrameEncoder(name)
