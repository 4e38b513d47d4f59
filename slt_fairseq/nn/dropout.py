"""Dropout with cheap masks."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0:
        return x
    if not x.is_cpu:
        return F.dropout(x, rate)
    # torch draws a double for each value. Sixteen bits will do, from a generator that torch's seed still governs.
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = source.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
    keep = torch.from_numpy((draws >= min(round(rate * 65536), 65535)).view(np.uint8))
    return x * keep.view(x.shape).to(x.dtype).mul_(1 / (1 - rate))
