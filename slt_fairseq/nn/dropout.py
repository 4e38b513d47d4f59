"""Dropout with cheap masks. On a CPU, torch's own makes an update a quarter to a third slower."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_LEVELS = 2**16  # torch draws a double for each value, where sixteen bits will do


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0:
        return x
    if not x.is_cpu:
        return F.dropout(x, rate)
    source = np.random.SFC64(int(torch.randint(2**62, ())))  # torch's seed still governs it
    words = source.random_raw(math.ceil(x.numel() / 4))
    draws = words.view(np.uint16)[: x.numel()]
    threshold = min(round(rate * _LEVELS), _LEVELS - 1)
    keep = torch.from_numpy((draws >= threshold).view(np.uint8)).view(x.shape)
    return x * keep.to(x.dtype).mul_(1 / (1 - rate))
