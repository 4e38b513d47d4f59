"""What must stay in float32 when the rest of a network runs in half precision."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def full_precision(x: Tensor) -> torch.autocast:
    """A context that turns autocast off on this tensor's device."""
    return torch.autocast(_autocast_device(x), enabled=False)


def is_autocasting(x: Tensor) -> bool:
    return torch.is_autocast_enabled(_autocast_device(x))


def _autocast_device(x: Tensor) -> str:
    return "cuda" if x.is_cuda else "cpu"


class FullPrecisionBuffers(nn.Module):
    """A module whose buffers follow `to(device)`, but stay as they are under `half()`.

    In half precision a variance above 65,504 is infinite, and a running mean stops moving.
    """

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        originals = dict(self.named_buffers(recurse=False))
        super()._apply(fn, recurse)
        for name, original in originals.items():
            converted = getattr(self, name)
            if converted.dtype in (torch.float16, torch.bfloat16):
                setattr(self, name, original.to(converted.device))
        return self


class BatchNorm(FullPrecisionBuffers, nn.BatchNorm1d):
    """Batch norm over packed rows, which are real positions only. It returns float32 or wider."""

    def forward(self, x: Tensor) -> Tensor:
        """x: (rows, width). A single row has no variance, so it uses the running statistics."""
        assert self.running_mean is not None
        assert self.momentum is not None
        dtype = self.running_mean.dtype
        return F.batch_norm(
            x.to(dtype),
            self.running_mean,
            self.running_var,
            weight=self.weight.to(dtype) if self.affine else None,
            bias=self.bias.to(dtype) if self.affine else None,
            training=self.training and len(x) > 1,
            momentum=self.momentum,
            eps=self.eps,
        )
