"""The two products of attention when each query has a short list of keys.

Short clips use dense matrix products, which are fastest. Long ones look keys up, which stays linear in length.
Throughout, `index` is (batch, heads, queries, slots) and names a key for each slot.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

DENSE_UP_TO = 256  # keys
_CPU_BLOCK_VALUES = 2**18  # looked-up keys are made a cache-sized block at a time


def scores_at(q: Tensor, k: Tensor, index: Tensor) -> Tensor:
    """Scaled dot products of each query with its keys: float32, in the shape of `index`."""
    if k.shape[2] <= DENSE_UP_TO:
        scores = (q @ k.mT).gather(-1, index).float()
    else:
        scores = _RowProducts.apply(_rows(q), _rows(k), _row_numbers(index, k)).view(index.shape)
    return scores * q.shape[-1] ** -0.5


def weighted_sum(weights: Tensor, v: Tensor, index: Tensor) -> Tensor:
    """Each query's sum of weight · value over its slots: (batch, heads, queries, width)."""
    if v.shape[2] <= DENSE_UP_TO:
        return (
            v.new_zeros(*index.shape[:3], v.shape[2]).scatter_add_(-1, index, weights.to(v.dtype))
            @ v
        )
    return (
        _bag(_rows(v), _row_numbers(index, v), weights.flatten(0, 2))
        .view(*index.shape[:3], -1)
        .to(v.dtype)
    )


def _rows(x: Tensor) -> Tensor:
    return x.flatten(0, 2).float().contiguous()


def _row_numbers(index: Tensor, table: Tensor) -> Tensor:
    batch, heads, keys, _ = table.shape
    return (
        index + keys * torch.arange(batch * heads, device=index.device).view(batch, heads, 1, 1)
    ).flatten(0, 2)


def _bag(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)


class _RowProducts(torch.autograd.Function):
    """q[r] · table[rows[r, s]], without keeping the looked-up rows for the backward pass."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, table: Tensor, rows: Tensor) -> Tensor:
        ctx.save_for_backward(q, table, rows)
        block = max(1, _CPU_BLOCK_VALUES // (rows.shape[1] * q.shape[1])) if q.is_cpu else len(q)
        blocks = zip(q.split(block), rows.split(block))
        return torch.cat(
            [F.embedding(numbers, table).mul_(part[:, None]).sum(-1) for part, numbers in blocks]
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        q, table, rows = ctx.saved_tensors
        with torch.enable_grad():
            table = table.detach().requires_grad_()
            grad_q = _bag(table, rows, grad)
        return grad_q.detach(), torch.autograd.grad(grad_q, table, q)[0], None
