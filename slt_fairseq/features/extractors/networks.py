"""The torch networks that turn pictures into features."""

import hashlib
import inspect
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.features.extractors.base import Windows
from slt_fairseq.nn.fast_linear import use_fast_linears


class PictureNetwork(ABC):
    name: str
    identity: str  # a hash of all that decides its features
    size: int  # of the pictures that it prefers
    device: torch.device
    _tried: tuple[int, int] | None = None

    @abstractmethod
    def __call__(self, windows: Windows) -> np.ndarray:
        """windows: each a run of (size, size, 3) pictures. Returns (windows, width)."""

    def try_out(self, window: int, size: int) -> None:
        """Refuse a network that does not take such windows, or does not repeat itself."""
        if self._tried == (window, size):
            return
        pictures = list(
            np.random.default_rng(0).integers(0, 256, (window, size, size, 3), np.uint8)
        )
        first = self._first_features([pictures])
        tolerance = 1e-3 * np.abs(first).max()
        if not np.allclose(first, self([pictures]), rtol=0, atol=tolerance, equal_nan=True):
            raise InputError(
                f"{self.name} gives other features each time that it sees the same picture. "
                "Export it after model.eval(), with no masking or dropout."
            )
        self._tried = (window, size)

    def _first_features(self, windows: Windows) -> np.ndarray:
        return self(windows)


class ImageModel(PictureNetwork):
    """An image model of `transformers`, by hub id or folder. Its code is never taken from there."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = name
        self.device = device
        self._processor, model = _pretrained(name)
        self._model = getattr(model, "vision_model", model).eval()
        self._arguments: dict[str, Any] = {}
        config = self._model.config
        if config.model_type in ("vit", "deit"):
            self._model.pooler = None  # their classifiers ship without it, so it would be random
        if config.model_type == "vit_mae":
            config.mask_ratio = 0.0
        self.identity = self._hash()
        crops = getattr(self._processor, "do_center_crop", False)
        sizes = self._processor.crop_size if crops else self._processor.size
        self.size = int(sizes.get("height") or sizes.get("shortest_edge"))
        use_fast_linears(self._model.to(device))

    @torch.inference_mode()
    def __call__(self, windows: Windows) -> np.ndarray:
        inputs = self._processor(
            [window[0] for window in windows],
            do_resize=False,
            do_center_crop=False,
            input_data_format="channels_last",
            return_tensors="pt",
        )
        pixels = inputs["pixel_values"].to(self.device)
        output = self._model(pixel_values=pixels, **self._arguments, **self._patch_order(pixels))
        pooled = getattr(output, "pooler_output", None)
        if pooled is None:
            states = output.last_hidden_state
            pooled = states.mean(1) if states.ndim == 3 else states.mean((2, 3))
        return np.asarray(pooled.flatten(1).cpu())

    def _patch_order(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """ViT-MAE shuffles its patches by `noise`, which moves the last bits of its features."""
        if self._model.config.model_type != "vit_mae":
            return {}
        patches = (pixels.shape[-1] // self._model.config.patch_size) ** 2
        order = torch.arange(patches, dtype=torch.float32, device=self.device)
        return {"noise": order.expand(len(pixels), -1)}

    def _first_features(self, windows: Windows) -> np.ndarray:
        """A model with a table of positions takes another size only if it may stretch that."""
        try:
            return self(windows)
        except (ValueError, RuntimeError, TypeError, AttributeError) as error:
            parameters = inspect.signature(self._model.forward).parameters
            if self._arguments or "interpolate_pos_encoding" not in parameters:
                raise InputError(
                    f"the frame encoder {self.name} does not take single pictures of "
                    f"{len(windows[0][0])} pixels ({first_line(error)}). "
                    f"Its own --size is {self.size}."
                ) from None
        self._arguments = {"interpolate_pos_encoding": True}
        return self._first_features(windows)

    def _hash(self) -> str:
        names = ("image_mean", "image_std", "rescale_factor")
        settings = [getattr(self._processor, name, None) for name in names]
        digest = hashlib.sha256(json.dumps(settings).encode())
        # Not by name, since transformers renames weights between releases.
        weights = self._model.state_dict().values()
        parts = [hashlib.sha256(weight.contiguous().numpy()).digest() for weight in weights]
        for part in sorted(parts):
            digest.update(part)
        return digest.hexdigest()


def _pretrained(name: str) -> tuple[Any, Any]:
    """The image processor and the model."""
    transformers = require_extra("transformers", "video")
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    transformers.utils.logging.disable_progress_bar()
    transformers.utils.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        _refuse_video_model(name, getattr(config, "vision_config", config))
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32
        )
    except InputError:
        raise
    except Exception as error:  # the hub, transformers and torch each raise their own kinds
        raise InputError(f"cannot load the frame encoder {name} ({first_line(error)}).") from None
    return processor, model


def _refuse_video_model(name: str, config: Any) -> None:
    if any(hasattr(config, field) for field in ("num_frames", "tubelet_size")):
        raise InputError(
            f"{name} is a model of video clips ({config.model_type}), not of single pictures. "
            "Export it as a clip encoder, a .pt2 file, as docs/video.md shows."
        )


class ExportedProgram(PictureNetwork):
    """Saved by `torch.export.save`. It takes (1, 3, window, size, size) RGB values from -1 to 1."""

    size = 224

    def __init__(self, path: Path, device: torch.device) -> None:
        from torch.export.passes import move_to_device_pass

        self.name = str(path)
        self.device = device
        try:
            self.identity = hashlib.sha256(path.read_bytes()).hexdigest()
            self._model = move_to_device_pass(torch.export.load(path), device).module()
        except Exception as error:
            raise InputError(
                f"cannot load {path} as an exported torch program ({first_line(error)})."
            ) from None

    @torch.inference_mode()
    def __call__(self, windows: Windows) -> np.ndarray:
        rows = []
        for window in windows:  # an exported program's batch size is usually fixed
            pixels = torch.from_numpy(np.stack(window)).to(self.device)
            clip = pixels.permute(3, 0, 1, 2)[None].contiguous() / 127.5 - 1
            try:
                output = self._model(clip)
                rows.append(output.reshape(output.shape[1], -1).mean(1))
            except (RuntimeError, AssertionError, AttributeError, IndexError) as error:
                raise InputError(
                    f"{self.name} does not turn {tuple(clip.shape)} into (1, width): "
                    f"{first_line(error)}. Check --window and --size."
                ) from None
        return np.asarray(torch.stack(rows).float().cpu())
