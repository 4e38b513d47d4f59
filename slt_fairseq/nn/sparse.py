"""The two products of attention when each query has a short list of keys.

Short clips use dense matrix products, which are fastest. Long ones look keys up, which stays
linear in length. Throughout, `index` is (batch, heads, queries, slots) and names a key a slot.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

DENSE_UP_TO = 256  # keys
_CPU_BLOCK_VALUES = 2**18  # looked-up keys are made a cache-sized block at a time


def at_least_float32(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def scores_at(q: Tensor, k: Tensor, index: Tensor) -> Tensor:
    """Scaled dot products of each query with its keys, in the shape of `index`."""
    if k.shape[2] <= DENSE_UP_TO:
        scores = at_least_float32((q @ k.mT).gather(-1, index))
    else:
        products = _RowProducts.apply(_rows(q), _rows(k), _row_numbers(index, k))
        scores = products.view(index.shape)
    return scores * q.shape[-1] ** -0.5


def weighted_sum(weights: Tensor, v: Tensor, index: Tensor) -> Tensor:
    """Each query's sum of weight · value over its slots: (batch, heads, queries, width)."""
    queries = index.shape[:3]
    if v.shape[2] <= DENSE_UP_TO:
        by_key = v.new_zeros(*queries, v.shape[2]).scatter_add_(-1, index, weights.to(v.dtype))
        return by_key @ v
    sums = _bag(_rows(v), _row_numbers(index, v), weights.flatten(0, 2))
    return sums.view(*queries, -1).to(v.dtype)


def _rows(x: Tensor) -> Tensor:
    return at_least_float32(x.flatten(0, 2)).contiguous()


def _row_numbers(index: Tensor, table: Tensor) -> Tensor:
    """Where each slot's key lies in `_rows(table)`."""
    batch, heads, keys, _ = table.shape
    first_rows = keys * torch.arange(batch * heads, device=index.device)
    return (index + first_rows.view(batch, heads, 1, 1)).flatten(0, 2)


def _bag(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights.to(table.dtype))


class _RowProducts(torch.autograd.Function):
    """q[r] · table[rows[r, s]], without keeping the looked-up rows for the backward pass."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, table: Tensor, rows: Tensor) -> Tensor:
        ctx.save_for_backward(q, table, rows)
        block = len(q)
        if q.is_cpu:
            block = max(1, _CPU_BLOCK_VALUES // (rows.shape[1] * q.shape[1]))
        products = []
        for queries, numbers in zip(q.split(block), rows.split(block)):
            keys = F.embedding(numbers, table)
            products.append(keys.mul_(queries[:, None]).sum(-1))
        return torch.cat(products)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        q, table, rows = ctx.saved_tensors
        with torch.enable_grad():
            table = table.detach().requires_grad_()
            grad_q = _bag(table, rows, grad)
        [grad_table] = torch.autograd.grad(grad_q, table, q)
        return grad_q.detach(), grad_table, None
