"""Keeping a tensor that is derived from a module's weights, for as long as they stay the same."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class Precomputing(nn.Module):
    """A module that derives one tensor from its weights at inference."""

    _kept: Tensor | None = None
    _stamp: list[tuple[int, int]] | None = None

    @property
    def inferring(self) -> bool:
        return not (self.training or torch.is_grad_enabled())

    def precomputed(self, compute: Callable[[], Tensor], *sources: Tensor) -> Tensor:
        """The result of `compute`, which is called again once any of `sources` has changed."""
        stamp = [(source.data_ptr(), source._version) for source in sources]
        if self._kept is None or self._stamp != stamp:
            self._kept = compute()
            self._stamp = stamp
        return self._kept

    def train(self, mode: bool = True) -> Any:
        # Fused optimisers change weights without counting a version.
        if mode and self._kept is not None:
            self._kept = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_kept": None}  # packed weights cannot be copied
