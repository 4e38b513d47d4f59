"""A pass that makes a network multiply in 8-bit integers, for inference on an x86 CPU.

Each row of an input has its own scale, and integer sums are exact, so a row's result does not
depend on the rows beside it. But rounding to 8 bits can turn the last bit of a float into a whole
step, and that into another word. So attention must not vary in its last bit with the batch either.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.attention import CrossAttention, SelfAttention, Sight, Strand
from slt_fairseq.nn.cache import Cache
from slt_fairseq.nn.int8_kernels import LARGEST, TINY, ZERO, attention, quantise, rescale
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork

_NARROWEST = 64  # a smaller layer costs little, and would lose the most by rounding


def use_int8(network: Network) -> Network:
    """Change a float32 network on the CPU in place, and return it."""
    if not network.decoder.norm.weight.is_cpu:
        raise InputError("int8 runs on the CPU. Give --device cpu, or another --precision.")
    if not _largest_weight():
        raise InputError(
            "int8 needs an x86 processor and torch's oneDNN operators, and this machine lacks one."
        )
    for name, module in list(network.named_modules()):
        # The token embedding's projection is computed only once.
        if isinstance(module, nn.Linear) and not name.startswith("decoder.embedding."):
            kind = Int8Linear if min(module.weight.shape) >= _NARROWEST else Float64Linear
            network.set_submodule(name, kind(module))
    for layer in network.decoder.layers:
        layer.attention.__class__ = _StepSelfAttention
        layer.cross.__class__ = _StepCrossAttention
    for layer in network.encoder.stack.layers:
        encoder_attention: Any = layer.attention
        if isinstance(network, SimultaneousNetwork):
            # A stream's shapes depend on its chunks. In float64, that vanishes from the result.
            encoder_attention.qkv.register_forward_hook(lambda _, inputs, output: output.double())
        else:
            layer.attention = _ClipByClip(encoder_attention)
    return network


class Float64Linear(nn.Module):
    """Its float32 result does not depend on the order of the sums."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.bias = layer.bias
        self._weight = layer.weight.detach().double()
        self._bias = None if layer.bias is None else layer.bias.detach().double()

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.double(), self._weight, self._bias).float()


class Int8Linear(nn.Module):
    """x ≈ scale · integers for each row, and likewise for each output's weights."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.bias = layer.bias
        weight = layer.weight.detach()
        scales = weight.abs().amax(1).clamp_min(TINY) / _largest_weight()
        self._product = _IntegerProduct((weight / scales[:, None]).round(), scales)
        bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        self._bias = bias.numpy()

    def forward(self, x: Tensor) -> Tensor:
        """(rows, inputs) → (rows, outputs)."""
        shifted, scales = quantise(np.ascontiguousarray(x.numpy(), np.float32))
        output = self._product(torch.from_numpy(shifted))
        rescale(output.numpy(), scales, self._bias)
        return output


class _IntegerProduct:
    def __init__(self, integers: Tensor, scales: Tensor) -> None:
        """integers: (outputs, inputs). scales: (outputs,)."""
        self._multiply = torch.ops.onednn.qlinear_pointwise.default
        packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        zeros = torch.zeros(len(scales), dtype=torch.int64)
        self._arguments = (1.0, ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32)

    def __call__(self, shifted: Tensor) -> Tensor:
        """(rows, inputs) unsigned bytes → (rows, outputs) float32."""
        return self._multiply(shifted, *self._arguments, "none", [], "")


@cache
def _largest_weight() -> int:
    """The largest integer weight with which sums are exact here, or 0 if there is no kernel.

    Processors without VNNI instructions add pairs of products in 16 bits, which leaves seven.
    """
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return 0
    inputs = torch.full((2, _NARROWEST), ZERO + LARGEST, dtype=torch.uint8)
    for largest in (LARGEST, LARGEST // 2):
        weights = torch.full((_NARROWEST, _NARROWEST), largest)
        try:
            product = _IntegerProduct(weights, torch.ones(_NARROWEST))(inputs)
        except (AttributeError, RuntimeError, TypeError):
            return 0
        if product.eq(_NARROWEST * LARGEST * largest).all():
            return largest
    return 0


class _ClipByClip(nn.Module):
    """An offline encoder's attention, run on each clip in the shapes that it has alone."""

    def __init__(self, attention: SelfAttention) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, x: Tensor, layout: Layout, sight: Sight, cache: None = None) -> Tensor:
        strands = [Strand(length, Cache(), Sight()) for length in layout.lengths.tolist()]
        return self.attention.extend(x, strands)


class _StepAttention:
    """The decoder's attention, whose sums leave out the padding that a batch brings."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor, sight: Sight) -> Tensor:
        visible = np.empty((q.shape[0], q.shape[2], k.shape[2]), bool)
        limits = sight.visible(k)
        visible[:] = True if limits is None else limits.numpy()
        means = attention(q.numpy(), k.numpy(), v.numpy(), visible)
        return torch.from_numpy(means.swapaxes(1, 2))


class _StepSelfAttention(_StepAttention, SelfAttention):
    pass


class _StepCrossAttention(_StepAttention, CrossAttention):
    pass
