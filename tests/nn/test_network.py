import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.nn import losses
from slt_fairseq.nn.config import POOLINGS
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.layout import Layout
from support import networks

FRONT_END = {"pool_frames": 3, "velocities": True, "standardize": True, "origin_columns": "2,3"}
VARIANTS = [
    *({"attention": kind} for kind in ("gloss", "self", "sliding", "dilated", "global", "bigbird")),
    *({"sentence_pooling": pooling} for pooling in POOLINGS[1:]),
    FRONT_END,
    {"simultaneous": True},
    {"simultaneous": True, "attention": "gloss", "segments": "static", **FRONT_END},
]


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@given(st.lists(st.sampled_from([1, 2, 3, 7, 8, 20, 300]), min_size=2, max_size=3))
def test_a_clip_is_encoded_the_same_alone_and_in_any_batch(settings, lengths):
    network, clips = networks.translator(**settings).network, networks.clips(lengths)
    together = encode_clips(network, clips, waitk=2)
    with torch.inference_mode():
        pooled = network.pooling(together.states, together.layout)
        for clip, memory, vector in zip(
            clips, together.memory.split(together.layout.lengths.tolist()), pooled
        ):
            alone = encode_clips(network, [clip], waitk=2)
            torch.testing.assert_close(memory, alone.memory, atol=1e-5, rtol=0)
            torch.testing.assert_close(
                vector, network.pooling(alone.states, alone.layout)[0], atol=1e-5, rtol=0
            )


def test_batch_norm_takes_its_statistics_from_real_frames_only():
    frames = networks.translator().network.encoder.frames.train()
    frames.projection.norm.momentum = 1.0
    x = torch.randn(31, networks.WIDTH) + 3
    frames(x, networks.layout(1, 30))
    torch.testing.assert_close(
        frames.projection.norm.running_mean, frames.projection.linear(x).mean(0)
    )


def test_the_front_end_measures_from_the_origin_then_pools_then_differences():
    frames = networks.translator(
        **{**FRONT_END, "pool_frames": 2, "standardize": False}
    ).network.encoder.frames
    seen = []
    frames.projection.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    frames(
        torch.tensor([[1.0, 2, 1, 1, 0, 0], [3, 4, 1, 1, 0, 0], [9, 9, 2, 2, 2, 2]]),
        networks.layout(3),
    )
    assert seen[0].tolist() == [[1, 2, -1, -1, 0, 0, 0, 0], [7, 7, 0, 0, 6, 5, 1, 1]]


def training_loss(network, device, frames=(1, 9, 4), tokens=(3, 1, 5), dtype=torch.float32):
    x = torch.randn(sum(frames), networks.WIDTH).to(device, dtype)
    text = torch.randint(4, 9, (sum(tokens),)).to(device)
    encoding = network.train().encode(x, Layout(frames, x.device), waitk=2)
    loss = losses.smoothed_cross_entropy(
        network.logits(encoding, text, Layout(tokens, x.device)), text, 0.1
    )
    return loss + losses.knowledge_transfer(
        network.pooling(encoding.states, encoding.layout), x[: len(frames)]
    )


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_training_step_never_reads_a_value_back_from_the_device(simultaneous):
    network = networks.translator(simultaneous, **FRONT_END).network.to(
        "meta"
    )  # any read raises there
    training_loss(network, "meta").backward()
    assert network.decoder.output.weight.grad.shape == network.decoder.output.weight.shape


@pytest.mark.parametrize("simultaneous", [False, True])
@pytest.mark.parametrize("precision", ["half", "autocast", "one frame"])
def test_training_is_finite_in_reduced_precision_and_on_one_frame(simultaneous, precision):
    network = networks.translator(simultaneous).network
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "autocast"):
        if precision == "half":
            loss = training_loss(network.half(), "cpu", dtype=torch.half)
        else:
            loss = training_loss(
                network, "cpu", *([(1,), (1,)] if precision == "one frame" else [])
            )
    loss.backward()
    assert all(
        weight.grad.isfinite().all() for weight in network.parameters() if weight.grad is not None
    )


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(rate):
    def draw(seed):
        torch.manual_seed(seed)
        return dropout(torch.ones(301, 333), rate, training=True)

    assert np.isclose((draw(1) == 0).float().mean(), rate, atol=0.01)
    assert np.isclose(draw(1).mean(), 1, atol=0.02)
    assert torch.equal(draw(1), draw(1)) and not torch.equal(draw(1), draw(2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"heads": 3}, "multiple of --heads"),
        ({"attention": "psychic"}, "no attention 'psychic'"),
        ({"dropout": 1.0}, "--dropout"),
        ({"origin_columns": "1,2"}, "--origin-columns"),
        ({"simultaneous": True, "attention": "sliding"}, "cannot stream"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        networks.translator(**settings)
