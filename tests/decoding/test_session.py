"""A streamed word never depends on a later frame, or on how frames were chunked."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding import scorers, session
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.decoding.policies import WaitK, parse_policy
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.network import steps_before
from slt_fairseq.text.symbols import BOS, EOS
from support import networks

GLOSS_FREE = {
    "attention": "gloss",
    "segments": "static",
    "segment_ms": 200,
    "fusion": "none",
    "change_head": True,
}
MODELS = [
    *({"fusion": fusion} for fusion in ("add", "concat", "reencode", "none")),
    {"segments": "static", "segment_ms": 300},
    {"pool_frames": 2, "velocities": True, "standardize": True, "attention": "gloss"},
    {"tokens": "char", "text": "ab cd ef"},
    {"tokens": "char", "text": "你好世界 ok"},
    GLOSS_FREE,
]
CASES = [
    *((settings, "waitk:1") for settings in MODELS),
    ({}, "waitk:3"),
    ({}, "waitk:50"),
    ({}, "waitk:2,rate=2.5"),
    ({"change_head": True}, "adaptive:0.5"),
    (GLOSS_FREE, "adaptive:0.5"),
]
frames, seeds = st.integers(1, 24), st.integers(0, 999)


@pytest.mark.parametrize(("settings", "policy"), CASES, ids=str)
@given(frames, seeds, st.data())
def test_no_peeking_and_no_chunk_effects(settings, policy, frames, seed, data):
    model = networks.translator(True, seed, **settings)
    clip, other = networks.clips([frames, 9], seed)
    words = model.stream(policy=policy).replay(clip)
    cuts = sorted(data.draw(st.lists(st.integers(0, frames), max_size=6)))
    stream = model.stream(policy=policy)
    assert [
        word for chunk in np.split(clip, cuts) for word in stream.push(chunk)
    ] + stream.finish() == words

    kept = data.draw(st.integers(0, frames - 1))
    changed = model.stream(policy=policy).replay(np.concatenate([clip[:kept], other]))
    assert [w for w in changed if w.time_ms <= 100 * kept] == [
        w for w in words if w.time_ms <= 100 * kept
    ]


def constant_weight(model, weight):
    head = model.network.boundaries.weight
    head.weight.data.zero_()
    head.bias.data.fill_(torch.logit(torch.tensor(weight)))


@pytest.mark.parametrize("settings", MODELS[:6] + MODELS[-1:], ids=str)
@given(frames, st.sampled_from([1, 2, 30]), seeds, st.sampled_from([None, None, 0.001, 0.5]))
def test_streamed_logits_equal_the_masked_pass_in_a_padded_batch(settings, frames, k, seed, weight):
    model = networks.translator(True, seed, **settings)
    network, clips = model.network, networks.clips([frames, 29], seed)
    if (
        weight and network.boundaries
    ):  # it never fires, or fires on every second frame, the last one too
        constant_weight(model, weight)
    stream, steps = session.Session(network, WaitK(k), model.spec.search(beam=1)), {}

    def spy(decoder, states):
        seen = stream.segments if running else 10**6
        steps[stream._decoder.tokens[0].length - 1] = (
            seen,
            decoder.output(states)[0],
        )  # a retry replaces its entry
        return original(decoder, states)

    original, running = scorers.next_log_probs, True
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorers, "next_log_probs", spy)
        patch.setattr(session, "next_log_probs", spy)
        for frame in torch.from_numpy(clips[0]):
            stream.push(frame)
        running = False
        tokens = stream.finish().tokens

    seen = [steps[position][0] for position in range(len(tokens))]
    assert all(count >= k + position for position, count in enumerate(seen)) and seen == sorted(
        seen
    )
    with torch.inference_mode():
        encoding, text = encode_clips(network, clips, k), networks.layout(len(tokens), len(tokens))
        sight = Sight(steps_before(encoding.segments, encoding.layout, torch.tensor([seen, seen])))
        source = network.decoder.project(encoding.memory, encoding.layout)
        expected = network.decoder.output(
            network.decoder(torch.tensor([BOS, *tokens[:-1]] * 2), text, source, sight)
        )
    found = torch.stack([steps[position][1] for position in range(len(tokens))])
    torch.testing.assert_close(found, expected[: len(tokens)], atol=1e-4, rtol=0)


def test_training_masks_give_token_t_its_k_plus_t_segments():
    model = networks.translator(True)
    constant_weight(model, 0.5)
    encoding = encode_clips(model.network, networks.clips([9, 3]), waitk=2)
    assert encoding.sight(torch.arange(5)).horizon.tolist() == [[4, 6, 8, 9, 9], [3, 3, 3, 3, 3]]


def steer(model, token, bonus):
    def add(module, inputs, logits):
        return logits + bonus() * torch.eye(logits.shape[1])[token]

    model.network.decoder.output.register_forward_hook(add)


def test_wait_k_writes_one_token_a_segment_and_a_model_without_an_end_still_stops():
    model = networks.translator(True, segments="static", segment_ms=200)
    steer(model, EOS, lambda: -1000)
    [clip] = networks.clips([9])
    words = model.stream(waitk=2).replay(clip)
    assert [word.time_ms for word in words] == [400, 600, 800] + [900] * (
        model.spec.search().max_len - 3
    )
    assert [word.time_ms for word in model.stream(policy="waitk:2,rate=2").push(clip)] == [
        400,
        400,
        600,
        600,
        800,
        800,
    ]
    assert (
        len(model.stream(waitk=1).replay(networks.clips([100])[0])) == model.spec.search().max_len
    )


def test_an_early_end_of_sentence_is_tried_again_a_segment_later():
    model = networks.translator(True, segments="static", segment_ms=100)
    bonuses = iter([-1000, 1000, -1000, -1000, -1000])
    steer(model, EOS, lambda: next(bonuses))
    assert [word.time_ms for word in model.stream(waitk=1).push(networks.clips([4])[0])] == [
        100,
        300,
        300,
        400,
    ]


def test_each_frame_is_encoded_once_a_pass_and_each_token_decoded_once():
    model, rows = networks.translator(True), {"encoder": 0, "decoder": 0}
    steer(model, EOS, lambda: -1000)
    for name, layer in (
        ("encoder", model.network.encoder.stack.layers[0]),
        ("decoder", model.network.decoder.layers[0]),
    ):
        layer.register_forward_hook(
            lambda _, inputs, out, name=name: rows.update({name: rows[name] + len(out)})
        )
    words = model.stream(waitk=1, beam=1).replay(networks.clips([20])[0])
    assert rows == {"encoder": 40, "decoder": len(words) + 1}


def test_a_windowed_feature_counts_its_lag():
    model = networks.translator(True, segments="static", segment_ms=200)
    steer(model, EOS, lambda: -1000)
    corpus = model.spec.corpus
    model.spec = replace(
        model.spec, corpus=replace(corpus, features=replace(corpus.features, lag_ms=240))
    )
    assert model.stream(waitk=1).push(networks.clips([2])[0])[0].time_ms == 440


def test_a_refused_push_leaves_the_stream_usable():
    model, [clip] = networks.translator(True), networks.clips([12])
    stream = model.stream(waitk=1)
    words = stream.push(clip[:5])
    for bad, message in [
        (np.zeros((3, 5)), "5 values a frame, but the model takes 6"),
        (np.vstack([clip[:3], np.full(6, np.nan)]), "NaN in frame 3"),
        ("frames", "not real numbers"),
        (np.zeros((700, 6)), "slt endless"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.push(bad)
    assert words + stream.push(clip[5]) + stream.replay(clip[6:]) == model.stream(waitk=1).replay(
        clip
    )
    with pytest.raises(InputError, match="has finished"):
        stream.push(clip)
    assert model.stream(waitk=1).finish() == []


@pytest.mark.parametrize(
    ("simultaneous", "arguments", "message"),
    [
        (True, {"waitk": 0}, "at least 1"),
        (True, {"waitk": 1.5}, "whole number"),
        (False, {"waitk": 3}, "needs a simultaneous model"),
        (True, {"policy": "adaptive:0.3"}, "--change-head"),
        (True, {"policy": "psychic"}, "no policy 'psychic'"),
        (True, {"policy": "waitk:3", "waitk": 3}, "not both"),
        (True, {"waitk": 3, "endless": True}, "slt endless"),
    ],
)
def test_streams_that_cannot_be_are_refused(simultaneous, arguments, message):
    with pytest.raises(InputError, match=message):
        networks.translator(simultaneous).stream(**arguments)


@pytest.mark.parametrize("spec", ["waitk", "waitk:k=1,speed=2", "waitk:exit()", "waitk:1)+(2"])
def test_a_policy_takes_only_its_own_literal_arguments(spec):
    with pytest.raises(InputError, match="waitk:k,rate"):
        parse_policy(spec)
