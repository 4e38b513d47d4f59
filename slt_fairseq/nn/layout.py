"""Batches without padding: sequences lie end to end, and are padded only for attention."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor


def on_device(values: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(values).to(device, non_blocking=True)


class Layout:
    """Converts between packed (rows, …) and padded (batch, longest, …).

    Lengths stay on the host, so that nothing here waits for a GPU.
    """

    def __init__(self, lengths: Sequence[int] | np.ndarray, device: torch.device) -> None:
        self.lengths = np.asarray(lengths, dtype=np.int64)
        self.device = device
        self.batch = len(lengths)
        self.longest = int(max(lengths))
        self.rows = int(self.lengths.sum())
        self.is_full = self.rows == self.batch * self.longest
        if not self.is_full:
            # Kernels are compiled for each shape, so there should be few.
            self.longest += -self.longest % 8

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def owners(self) -> np.ndarray:
        """The sequence that each row belongs to."""
        return np.repeat(np.arange(self.batch), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """Each row's place in its sequence."""
        return np.arange(self.rows) - self.starts[self.owners]

    @cached_property
    def sizes(self) -> Tensor:
        """The lengths as a (batch, 1) tensor."""
        return on_device(self.lengths, self.device)[:, None]

    @cached_property
    def is_real(self) -> Tensor:
        """(batch, longest), False on padding."""
        return torch.arange(self.longest, device=self.device) < self.sizes

    @cached_property
    def _slots(self) -> Tensor:
        return on_device(self.owners * self.longest + self.positions, self.device)

    def pad(self, packed: Tensor) -> Tensor:
        """(rows, …) → (batch, longest, …), with zeros on padding."""
        if not self.is_full:
            packed = _Spread.apply(packed, self._slots, self.batch * self.longest)
        return packed.reshape(self.batch, self.longest, *packed.shape[1:])

    def pack(self, padded: Tensor) -> Tensor:
        """(batch, longest, …) → (rows, …)."""
        flat = padded.flatten(0, 1)
        if self.is_full:
            return flat
        return _Collect.apply(flat, self._slots)

    def mean(self, packed: Tensor) -> Tensor:
        """(rows, width) → (batch, width), in float32."""
        return self.pad(packed.float()).sum(1) / self.sizes


def _spread(rows: Tensor, slots: Tensor, size: int) -> Tensor:
    return rows.new_zeros(size, *rows.shape[1:]).index_copy_(0, slots, rows)


class _Spread(torch.autograd.Function):
    """Slots are distinct, so spreading and collecting are each other's gradient, with no sums."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, slots: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(slots)
        return _spread(rows, slots, size)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(0, ctx.saved_tensors[0]), None, None


class _Collect(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, slots: Tensor) -> Tensor:
        ctx.save_for_backward(slots)
        ctx.size = len(rows)
        return rows.index_select(0, slots)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _spread(grad, ctx.saved_tensors[0], ctx.size), None
