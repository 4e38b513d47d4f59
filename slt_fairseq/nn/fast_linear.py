"""A pass over any model's plain linear layers that makes them faster on an x86 CPU.

It calls private operators of torch. Where those are absent or have changed, layers stay plain.
"""

from functools import cache
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.nn.precomputing import Precomputing

Model = TypeVar("Model", bound=nn.Module)
_ROW_MULTIPLE = 32
_TYPICAL_ROWS = 64  # oneDNN chooses the layout of packed weights by this


def use_fast_linears(model: Model) -> Model:
    """Change the model in place, and return it. Its weights and their names stay as they are."""
    if has_onednn():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = OneDnnLinear
    return model


@cache
def has_onednn() -> bool:
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    ones = torch.ones(2, 2, dtype=torch.float32, device="cpu")
    try:
        product = _multiply(ones, _pack(ones), None)
    except (AttributeError, RuntimeError, TypeError):
        return False
    return product.equal(2 * ones)


class OneDnnLinear(Precomputing, nn.Linear):
    """Infers with packed weights, which on AMD is two to four times as fast as torch's default."""

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if x.is_cpu and torch.is_autocast_enabled("cpu"):
            rows = _with_round_count(x.to(torch.get_autocast_dtype("cpu")))
            return F.linear(rows, weight, self.bias)[: len(x)]
        if x.is_cpu and self.inferring and weight.dtype == torch.float32:
            packed = self.precomputed(lambda: _pack(weight), weight)
            return _multiply(x, packed, self.bias)
        return F.linear(x, weight, self.bias)


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)


def _multiply(x: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, packed, bias, "none", [], "")


def _with_round_count(rows: Tensor) -> Tensor:
    """oneDNN compiles a kernel for each new shape, which costs more than a few idle rows."""
    spare = -len(rows) % _ROW_MULTIPLE
    if not spare:
        return rows
    return torch.cat([rows, rows.new_zeros(spare, *rows.shape[1:])])
