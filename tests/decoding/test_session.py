"""A streamed word never depends on a later frame, on chunks, or on other streams."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.decoding import incremental
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.decoding.policies import Policy, WaitK, parse_policy
from slt_fairseq.decoding.session import Session, advance
from slt_fairseq.inference.stream import advance_streams, draft_streams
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
NETWORKS = [
    *({"fusion": fusion} for fusion in ("add", "concat", "reencode", "none")),
    {"segments": "static", "segment_ms": 300},
    {"pool_frames": 2, "velocities": True, "standardize": True, "attention": "gloss"},
    GLOSS_FREE,
]
CASES = [
    *((settings, "waitk:1") for settings in NETWORKS),
    ({"tokens": "char", "text": "ab cd ef"}, "waitk:1"),
    ({"tokens": "char", "text": "你好世界 ok"}, "waitk:1"),
    ({}, "waitk:3"),
    ({}, "waitk:50"),
    ({}, "waitk:2,rate=2.5"),
    ({"change_head": True}, "adaptive:0.5"),
    (GLOSS_FREE, "adaptive:0.5"),
    (GLOSS_FREE, "stable:0.1,ms=200"),
]
LENGTHS = st.integers(1, 24)
SEEDS = st.integers(0, 999)


def timed(words):
    return [(word.text, word.time_ms) for word in words]


def times(words):
    return [word.time_ms for word in words]


def constant_weight(model, weight):
    head = model.network.boundaries.weight
    head.weight.data.zero_()
    head.bias.data.fill_(torch.logit(torch.tensor(weight)))


def steer(model, token, bonus):
    def add(module, inputs, logits):
        return logits + bonus() * torch.eye(logits.shape[1])[token]

    model.network.decoder.output.register_forward_hook(add)


def without_an_end(**settings):
    model = networks.translator(True, **settings)
    steer(model, EOS, lambda: -1000)
    return model


@pytest.mark.parametrize(("settings", "policy"), CASES, ids=str)
@given(LENGTHS, SEEDS, st.data())
def test_no_peeking_and_no_chunk_effects(settings, policy, frames, seed, data):
    model = networks.translator(True, seed, **settings)
    clip, other = networks.clips([frames, 9], seed)
    words = timed(model.stream(policy=policy).replay(clip))

    cuts = sorted(data.draw(st.lists(st.integers(0, frames), max_size=6)))
    stream = model.stream(policy=policy)
    pushed = [word for chunk in np.split(clip, cuts) for word in stream.push(chunk)]
    assert timed(pushed + stream.finish()) == words

    kept = data.draw(st.integers(0, frames - 1))
    changed = timed(model.stream(policy=policy).replay(np.concatenate([clip[:kept], other])))
    early = [word for word in words if word[1] <= 100 * kept]
    assert [word for word in changed if word[1] <= 100 * kept] == early


@pytest.mark.parametrize(("settings", "policy"), CASES, ids=str)
def test_streams_that_share_steps_write_what_each_writes_alone(settings, policy):
    model = networks.translator(True, **settings)
    clips = networks.clips([1, 5, 9, 9, 10, 11, 17, 24])
    alone = [timed(model.stream(policy=policy).replay(clip)) for clip in clips]

    random = np.random.default_rng(0)
    streams = [model.stream(policy=policy) for _ in clips]
    together = [[] for _ in clips]
    while not all(stream.finished for stream in streams):
        for stream, clip in zip(streams, clips):
            if stream.frames < len(clip):
                stream.queue(clip[stream.frames :][: random.integers(4)])
            elif not stream.finished:
                stream.close()
        for words, new in zip(together, advance_streams(streams)):
            words += timed(new)
    assert together == alone


@pytest.mark.parametrize(
    "search", [{"beam": 1}, {"min_len": 5, "max_len": 7}, {"ctc_weight": 0.5}], ids=str
)
def test_streams_that_have_written_unequal_numbers_of_words_draft_and_end_together(search):
    model = networks.translator(True, segments="static", segment_ms=200, ctc_head="text")
    clips = networks.clips([2, 5, 9, 14, 30])

    def begun(clip):
        stream = model.stream(waitk=2, **search)
        return stream, stream.push(clip)

    alone = [(stream.draft, timed(stream.finish())) for stream, _ in map(begun, clips)]
    streams, written = zip(*map(begun, clips))
    assert len(set(map(len, written))) > 2
    assert not written[0]
    drafts = draft_streams(streams)
    for stream in streams:
        stream.close()
    assert list(zip(drafts, map(timed, advance_streams(streams)))) == alone


def test_a_chunk_longer_than_a_round_is_read_whole(monkeypatch):
    model = networks.translator(True, pool_frames=2, velocities=True)
    [clip] = networks.clips([23])
    expected = timed(model.stream(waitk=2).replay(clip))
    monkeypatch.setattr(incremental, "_STEPS_AT_ONCE", 3)
    assert timed(model.stream(waitk=2).replay(clip)) == expected


@pytest.mark.parametrize("settings", NETWORKS, ids=str)
@given(LENGTHS, st.sampled_from([1, 2, 30]), SEEDS, st.sampled_from([None, None, 0.001, 0.5]))
def test_a_stream_equals_the_masked_pass_in_a_padded_batch(settings, frames, k, seed, weight):
    model = networks.translator(True, seed, **settings)
    network = model.network
    clips = networks.clips([frames, 29], seed)
    if weight and network.boundaries:
        constant_weight(model, weight)  # it never fires, or on every second frame, the last too
    session = Session(network, WaitK(k), model.spec.search(beam=1))
    segments_seen = []
    for frame in torch.from_numpy(clips[0]):
        session.push(frame[None])
        advance([session])
        segments_seen += [session.reading.segments] * (len(session.tokens) - len(segments_seen))
    session.end()
    advance([session])
    tokens = session.hypothesis().tokens
    segments_seen += [10**6] * (len(tokens) - len(segments_seen))
    assert all(count >= k + position for position, count in enumerate(segments_seen))

    with torch.inference_mode():
        encoding = encode_clips(network, clips, k)
        counts = torch.tensor([segments_seen] * 2)
        sight = Sight(steps_before(encoding.segments, encoding.layout, counts))
        source = network.decoder.project(encoding.memory, encoding.layout)
        previous = torch.tensor([BOS, *tokens[:-1]] * 2)
        text = networks.layout(len(tokens), len(tokens))
        logits = network.decoder.output(network.decoder(previous, text, source, sight))
    expected = logits.log_softmax(-1)[range(len(tokens)), tokens]
    torch.testing.assert_close(torch.tensor(session.log_probs), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("settings", "policy"), CASES, ids=str)
def test_the_draft_is_the_greedy_ending_and_asking_changes_nothing(settings, policy):
    model = networks.translator(True, **settings)
    [clip] = networks.clips([12])
    stream = model.stream(policy=policy, beam=1)
    assert stream.draft == []
    words = []
    for end in range(2, len(clip) + 1, 2):
        words += stream.push(clip[end - 2 : end])
        if_it_ended = model.stream(policy=policy, beam=1).replay(clip[:end])
        assert [word.text for word in words] + stream.draft == [word.text for word in if_it_ended]
    assert timed(words + stream.finish()) == timed(if_it_ended)
    assert stream.draft == []


def test_training_masks_give_token_t_its_k_plus_t_segments():
    model = networks.translator(True)
    constant_weight(model, 0.5)
    encoding = encode_clips(model.network, networks.clips([9, 3]), waitk=2)
    assert encoding.sight(torch.arange(5)).horizon.tolist() == [[4, 6, 8, 9, 9], [3, 3, 3, 3, 3]]


def test_wait_k_writes_one_token_a_segment_and_a_model_without_an_end_still_stops():
    model = without_an_end(segments="static", segment_ms=200)
    most = model.spec.search().max_len
    short, long = networks.clips([9, 100])
    assert times(model.stream(waitk=2).replay(short)) == [400, 600, 800] + [900] * (most - 3)
    doubled = model.stream(policy="waitk:2,rate=2").push(short)
    assert times(doubled) == [400, 400, 600, 600, 800, 800]
    assert len(model.stream(waitk=1).replay(long)) == most


def test_an_early_end_of_sentence_is_tried_again_a_segment_later():
    model = networks.translator(True, segments="static", segment_ms=100)
    bonuses = iter([-1000, 1000, -1000, -1000, -1000])
    steer(model, EOS, lambda: next(bonuses))
    # The first word waits for the second frame, which shows that something moves.
    assert times(model.stream(waitk=1).push(networks.clips([4])[0])) == [200, 300, 300, 400]


def test_each_frame_is_encoded_once_a_pass_and_streams_share_the_products():
    model = without_an_end(segments="static", segment_ms=200)
    rows = Counter()
    calls = Counter()

    def count(name, module):
        def hook(module, inputs, output):
            rows[name] += len(output)
            calls[name] += 1

        module.register_forward_hook(hook)

    count("encoder", model.network.encoder.stack.layers[0].widen)
    count("decoder", model.network.decoder.layers[0].widen)
    streams = [model.stream(waitk=1, beam=1) for _ in range(3)]
    for stream, clip in zip(streams, networks.clips([20] * 3)):
        stream.queue(clip)
        stream.close()
    words = advance_streams(streams)[0]
    assert rows == {"encoder": 3 * 2 * 20, "decoder": 3 * (len(words) + 1)}
    assert calls == {"encoder": 2, "decoder": len(words) + 1}


def test_a_policy_that_handles_its_own_errors_still_gets_predictions():
    class Careful(Policy):
        def should_write(self, moment):
            try:
                return moment.tokens < 2 and moment.prediction.log_probs.max() < 0
            except Exception:
                return False

    model = without_an_end(segments="static", segment_ms=200)
    assert times(model.stream(policy=Careful()).push(networks.clips([9])[0])) == [200, 200]


def test_a_windowed_feature_counts_its_lag():
    model = without_an_end(segments="static", segment_ms=200)
    corpus = model.spec.corpus
    features = replace(corpus.features, lag_ms=240)
    model.spec = replace(model.spec, corpus=replace(corpus, features=features))
    assert times(model.stream(waitk=1).push(networks.clips([2])[0])) == [440]


def test_a_refused_push_leaves_the_stream_usable():
    model = networks.translator(True)
    [clip] = networks.clips([12])
    stream = model.stream(waitk=1)
    words = stream.push(clip[:5])
    for bad, message in [
        (np.zeros((3, 5)), "5 values a frame, but the model takes 6"),
        (np.vstack([clip[:3], np.full(6, np.nan)]), "NaN in frame 3"),
        ("frames", "not real numbers"),
        (np.ones((700, 6)), "slt endless"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.push(bad)
    words += stream.push(clip[5]) + stream.replay(clip[6:])
    assert timed(words) == timed(model.stream(waitk=1).replay(clip))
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
        (True, {"policy": "waitk:3", "waitk": 3}, "only one of"),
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
