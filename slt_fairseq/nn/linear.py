"""Linear layers that rearrange their weights once for fast inference."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability().startswith("AVX")
)


class Precomputing(nn.Module):
    """A module that derives one tensor from its weights at inference, and keeps it until they change."""

    _kept: tuple[tuple[int, ...], Tensor] | None = None

    @property
    def inferring(self) -> bool:
        return not (self.training or torch.is_grad_enabled())

    def precomputed(self, compute: Callable[[], Tensor], *sources: Tensor) -> Tensor:
        stamp = (sources[0].data_ptr(), *[source._version for source in sources])
        if self._kept is None or self._kept[0] != stamp:
            self._kept = stamp, compute()
        return self._kept[1]

    def train(self, mode: bool = True) -> Any:
        if mode and self._kept:  # fused optimisers change weights without counting a version
            self._kept = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_kept": None}  # packed weights cannot be copied


class Linear(Precomputing, nn.Linear):
    """Xavier-initialised. On x86, inference runs on oneDNN with packed weights: 2 to 4 times the default on AMD."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if not (_HAS_ONEDNN and x.is_cpu):
            return F.linear(x, weight, self.bias)
        if torch.is_autocast_enabled("cpu"):
            return F.linear(_with_round_rows(x.bfloat16()), weight, self.bias)[: len(x)]
        if self.inferring and weight.dtype == torch.float32:
            packed = self.precomputed(
                lambda: torch.ops.mkldnn._reorder_linear_weight(weight, 64), weight
            )
            return torch.ops.mkldnn._linear_pointwise.default(x, packed, self.bias, "none", [], "")
        return F.linear(x, weight, self.bias)


def _with_round_rows(x: Tensor) -> Tensor:
    """oneDNN compiles a kernel for each new shape, which costs more than a few idle rows."""
    spare = -len(x) % 32
    return torch.cat([x, x.new_zeros(spare, *x.shape[1:])]) if spare else x


def use_fast_linears(model: nn.Module) -> None:
    """Give another library's model the same inference path."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
