"""The networks' linear layers, which are torch's own. `fast_linear` speeds them up afterwards."""

import torch
from torch import nn


def xavier_linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A plain layer, initialised as in both papers."""
    with torch.random.fork_rng(devices=[]):  # torch's own draws are thrown away, so use none up
        layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer
