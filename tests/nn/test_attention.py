import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq.nn import sparse
from slt_fairseq.nn.attention import ATTENTIONS, Sight
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from support import networks, oracles

lengths = st.lists(st.integers(1, 11), min_size=1, max_size=3)


def attention(kind, window, seed=0, config=NetworkConfig):
    torch.manual_seed(seed)
    return ATTENTIONS[kind](config(embed_dim=8, heads=2, window=window), 0.0)


@pytest.fixture(params=["dense", "linear"])
def form(request, monkeypatch):
    monkeypatch.setattr(sparse, "DENSE_UP_TO", 10**6 if request.param == "dense" else 0)


def assert_same_values_and_gradients(module, x, found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(found)
    inputs = [x, *module.parameters()]
    our_gradients = torch.autograd.grad(found, inputs, direction)
    their_gradients = torch.autograd.grad(expected, inputs, direction)
    for ours, theirs in zip(our_gradients, their_gradients):
        torch.testing.assert_close(ours, theirs, atol=5e-4, rtol=1e-3)


@given(
    lengths,
    st.integers(1, 7),
    st.sampled_from([0.0, 9.5, -9.5, 300.25]),
    st.booleans(),
    st.integers(0, 99),
)
def test_gloss_attention_equals_the_literal_loop(form, lengths, window, shift, causal, seed):
    module = attention("gloss", window, seed, SimultaneousConfig if causal else NetworkConfig)
    module.offsets.bias.data += shift
    x = torch.randn(sum(lengths), 8, requires_grad=True)
    layout = networks.layout(*lengths)
    found = module(x, layout, Sight.causal(layout) if causal else Sight.whole(layout))
    expected = [oracles.gloss_attention(module, clip, causal) for clip in x.split(lengths)]
    assert_same_values_and_gradients(module, x, found, torch.cat(expected))


def test_a_position_just_below_zero_wraps_to_the_first_frame():
    module = attention("gloss", 2)
    module.offsets.weight.data.zero_()
    x = torch.randn(5, 8)
    layout = networks.layout(5)
    exact = module(x, layout, Sight())
    module.offsets.bias.data -= 1e-9
    torch.testing.assert_close(module(x, layout, Sight()), exact)


def test_positions_keep_their_fractions_under_autocast():
    module = attention("gloss", 1)
    module.offsets.weight.data.zero_()
    module.offsets.bias.data += 301.5
    module.maps = []
    with torch.autocast("cpu", torch.bfloat16):
        module(torch.randn(400, 8), networks.layout(400), Sight())
    assert module.maps[0][0, 0, 0, 300:302].tolist() == [0.5, 0.5]


def allowed(kind, module, frames, window):
    distance = torch.arange(frames) - torch.arange(frames)[:, None]
    step = 2 if kind == "dilated" else 1
    mask = distance % step == 0
    mask &= distance >= -step * (window // 2)
    mask &= distance <= step * ((window - 1) // 2)
    if kind in ("global", "bigbird"):
        mask[0, :] = mask[:, 0] = True
    if kind == "bigbird":
        length = torch.tensor(frames).view(1, 1, 1, 1)
        links = module.links(torch.arange(frames)[:, None], length)[0, 0, :, -3:]
        for frame, link in np.argwhere(links.numpy() >= 0):
            mask[frame, links[frame, link]] = True
    return mask | (kind == "self")


@pytest.mark.parametrize("kind", ["self", "sliding", "dilated", "global", "bigbird"])
@given(lengths, st.integers(1, 7))
def test_fixed_attentions_equal_a_dense_mask(form, kind, lengths, window):
    module = attention(kind, window)
    layout = networks.layout(*lengths)
    x = torch.randn(sum(lengths), 8, requires_grad=True)
    expected = []
    for clip in x.split(lengths):
        mask = allowed(kind, module, len(clip), window)
        expected.append(oracles.masked_attention(module, clip, mask))
    found = module(x, layout, Sight.whole(layout))
    assert_same_values_and_gradients(module, x, found, torch.cat(expected))


def test_bigbird_links_spread_over_the_clip():
    module = attention("bigbird", 3)
    extra = allowed("bigbird", module, 200, 3) & ~allowed("global", module, 200, 3)
    assert extra.sum(1)[1:].float().mean() > 2.8
    assert extra.any(0).sum() > 170


@pytest.mark.parametrize("kind", ["gloss", "sliding", "dilated", "global", "bigbird"])
def test_sparse_attentions_keep_memory_linear_in_length(kind):
    def kept_for_backward(frames):
        sizes = []

        def note_size(tensor):
            sizes.append(tensor.nbytes)
            return tensor

        x = torch.randn(frames, 8, requires_grad=True)
        with torch.autograd.graph.saved_tensors_hooks(note_size, lambda tensor: tensor):
            attention(kind, 7)(x, networks.layout(frames), Sight())
        return sum(sizes)

    assert kept_for_backward(4000) < 10.5 * kept_for_backward(400)


@pytest.mark.parametrize("kind", ["gloss", "self", "bigbird"])
def test_a_recorded_map_reproduces_the_output(kind):
    module = attention(kind, 3)
    x = torch.randn(9, 8)
    module.maps = []
    output = module(x, networks.layout(9), Sight())
    values = module.qkv(x)[:, 16:].view(9, 2, 4).transpose(0, 1)
    attended = (module.maps[0][0] @ values).transpose(0, 1).flatten(1)
    torch.testing.assert_close(module.out(attended), output)
    torch.testing.assert_close(module.maps[0].sum(-1), torch.ones(1, 2, 9))
