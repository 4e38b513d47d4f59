import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.common import keypoints
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.nn.attention import SelfAttention
from slt_fairseq.nn.config import POOLINGS, SimultaneousConfig, Sizes
from slt_fairseq.nn.dropout import dropout
from slt_fairseq.nn.simultaneous import build_network
from support import networks

FEATURES = {"pool_frames": 3, "velocities": True, "standardize": True, "origin_columns": "2,3"}
FRONT_ENDS = {
    "plain": {},
    "features": FEATURES,
    "convolution": {**FEATURES, "conv_steps": 3},
    "holistic": {"points": keypoints.holistic(), "pool_frames": 2, "conv_steps": 3},
    "one hand": {"points": PointLayout("unknown", 5, 3), "hand_points": "0-4", "standardize": True},
    "no hands": {"points": PointLayout("unknown", 3, 2), "pool_frames": 3},
}
VARIANTS = {
    **{kind: {"attention": kind} for kind in ("self", "sliding", "dilated", "global", "bigbird")},
    **{pooling: {"sentence_pooling": pooling} for pooling in POOLINGS[1:]},
    **FRONT_ENDS,
    "simulslt": {"simultaneous": True},
    "static": {"simultaneous": True, "attention": "gloss", "segments": "static", **FEATURES},
}


def clips_for(network, lengths):
    if network.sizes.points is None:
        return networks.clips(lengths)
    return networks.point_clips(network.sizes.points, lengths)


@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=10)
@given(st.lists(st.sampled_from([1, 2, 3, 7, 8, 20, 300]), min_size=2, max_size=3))
def test_a_clip_is_encoded_the_same_alone_and_in_any_batch(variant, lengths):
    network = networks.translator(**VARIANTS[variant]).network
    clips = clips_for(network, lengths)
    together = encode_clips(network, clips, waitk=2)
    memories = together.memory.split(together.layout.lengths.tolist())
    with torch.inference_mode():
        pooled = network.pooling(together.states, together.layout)
        for clip, memory, vector in zip(clips, memories, pooled):
            alone = encode_clips(network, [clip], waitk=2)
            [own_vector] = network.pooling(alone.states, alone.layout)
            torch.testing.assert_close(memory, alone.memory, atol=1e-5, rtol=0)
            torch.testing.assert_close(vector, own_vector, atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", FRONT_ENDS)
@pytest.mark.parametrize("steps_at_once", [1, 4])
@torch.no_grad()
def test_streams_get_the_steps_of_their_whole_clips(name, steps_at_once):
    network = networks.translator(**FRONT_ENDS[name]).network
    front_end = network.encoder.frames
    clips = [torch.from_numpy(clip) for clip in clips_for(network, [31, 14])]
    streamed = [[] for _ in clips]
    chunk = steps_at_once * front_end.pool_frames
    for start in range(0, len(clips[0]), chunk):
        running = [clip for clip in clips if len(clip) > start]
        before = [clip[max(start - front_end.context, 0) : start] for clip in running]
        x, layout = front_end.extend(before, [clip[start : start + chunk] for clip in running])
        for steps, new in zip(streamed, x.split(layout.lengths.tolist())):
            steps.append(new)
    for clip, steps in zip(clips, streamed):
        whole, _ = front_end(clip, networks.layout(len(clip)))
        torch.testing.assert_close(torch.cat(steps), whole, atol=1e-4, rtol=1e-5)


def test_batch_norm_takes_its_statistics_from_real_frames_only():
    frames = networks.translator().network.encoder.frames.train()
    projection = frames.projection
    projection.norm.momentum = 1.0
    x = torch.randn(31, networks.WIDTH) + 3
    frames(x, networks.layout(1, 30))
    torch.testing.assert_close(projection.norm.running_mean, projection.linear(x).mean(0))


def test_the_front_end_measures_from_the_origin_then_pools_then_differences():
    model = networks.translator(pool_frames=2, velocities=True, origin_columns="2,3")
    frames = model.network.encoder.frames
    seen = []
    frames.projection.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    clip = torch.tensor([[1.0, 2, 1, 1, 0, 0], [3, 4, 1, 1, 0, 0], [9, 9, 2, 2, 2, 2]])
    frames(clip, networks.layout(3))
    assert seen[0].tolist() == [[1, 2, -1, -1, 0, 0, 0, 0], [7, 7, 0, 0, 6, 5, 1, 1]]


@pytest.mark.parametrize(
    "name", ["table.weight", "projection.linear.bias", "projection.norm.running_var"]
)
def test_the_folded_token_table_follows_every_weight_that_it_is_made_of(name):
    embedding = networks.translator().network.decoder.embedding
    tokens = torch.arange(8)
    with torch.no_grad():
        embedding(tokens, np.arange(8))
        embedding.state_dict()[name].add_(1)
        folded = embedding(tokens, np.arange(8))
    torch.testing.assert_close(folded, embedding(tokens, np.arange(8)))


@pytest.mark.parametrize(
    ("apart", "qkv", "kv"), [(False, 4**-0.5, 3**-0.5), (True, 2**-0.5, 2**-0.5)]
)
def test_queries_keys_and_values_can_start_as_three_matrices(apart, qkv, kv):
    config = SimultaneousConfig(embed_dim=64, ffn_dim=8, xavier_apart=apart)
    weights = build_network(config, Sizes(6, 40.0, tokens=9, glosses=9)).state_dict()
    for ending, share in (("qkv.weight", qkv), ("cross.kv.weight", kv)):
        deviations = [float(weights[name].std()) for name in weights if name.endswith(ending)]
        assert len(deviations) >= 3
        assert deviations == pytest.approx([share * (2 / 64) ** 0.5] * len(deviations), rel=0.03)


def test_the_layer_poolings_end_the_encoder_with_self_attention():
    network = networks.translator(sentence_pooling="layer_mean").network
    kinds = [type(layer.attention) for layer in network.encoder.stack.layers]
    assert [kind is SelfAttention for kind in kinds] == [False, False, True]


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(rate):
    def draw(seed):
        torch.manual_seed(seed)
        return dropout(torch.ones(301, 333), rate, training=True)

    assert np.isclose((draw(1) == 0).float().mean(), rate, atol=0.01)
    assert np.isclose(draw(1).mean(), 1, atol=0.02)
    assert torch.equal(draw(1), draw(1))
    assert not torch.equal(draw(1), draw(2))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heads": 3}, "multiple of --heads"),
        ({"attention": "psychic"}, "no attention 'psychic'"),
        ({"dropout": 1.0}, "--dropout"),
        ({"origin_columns": "1,2"}, "--origin-columns"),
        ({"hand_points": "0-2"}, "are for key points"),
        ({"conv_steps": -1}, "--conv-steps"),
        ({"simultaneous": True, "attention": "sliding"}, "cannot stream"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        networks.translator(**changes)
