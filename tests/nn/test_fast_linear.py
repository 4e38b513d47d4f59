import copy

import pytest
import torch
from torch import nn

from slt_fairseq.nn import fast_linear
from slt_fairseq.nn.fast_linear import use_fast_linears


def check(layer, x):
    with torch.no_grad():
        torch.testing.assert_close(layer.eval()(x), x @ layer.weight.T + layer.bias)


def test_packed_weights_follow_every_kind_of_change():
    layer = use_fast_linears(nn.Linear(8, 8))
    x = torch.randn(3, 8)
    check(layer, x)

    layer.load_state_dict(nn.Linear(8, 8).state_dict())
    check(layer, x)

    layer.train()(x).sum().backward()
    torch.optim.Adam(layer.parameters(), 0.1, fused=True).step()
    check(layer, x)
    check(copy.deepcopy(layer), x)


@pytest.mark.parametrize("failure", [AttributeError, RuntimeError])
def test_layers_stay_plain_without_the_private_operators(failure, monkeypatch):
    def absent(weight):
        raise failure

    monkeypatch.setattr(fast_linear, "_pack", absent)
    monkeypatch.setattr(fast_linear, "has_onednn", fast_linear.has_onednn.__wrapped__)
    layer = use_fast_linears(nn.Linear(8, 8))
    assert type(layer) is nn.Linear
    check(layer, torch.randn(3, 8))
