"""Uncut recordings of the toy corpus, through a trained finder and a trained model."""

import gc
import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from slt_fairseq import Translator
from slt_fairseq.data.prepared import PreparedFolder
from support.commands import slt

FRAME_MS = 80
MINUTE = 750  # frames


@pytest.fixture(scope="module")
def model(endless):
    return Translator.load(endless)


def rest(posture, frames, seed=0):
    jitter = np.random.default_rng(seed).normal(0, 0.03, (frames, len(posture)))
    return (posture + jitter).astype(np.float32)


def join(split, pause):
    """The clips with `pause(index)` frames of rest after each, and each sentence's span."""
    parts = []
    sentences = []
    for index, text in enumerate(split.texts):
        clip = split.frames(index)
        start = sum(map(len, parts))
        parts += [clip, rest(clip[0], pause(index), index)]
        sentences.append({"text": text, "start": start, "end": start + len(clip)})
    return np.concatenate(parts), sentences


@pytest.fixture(scope="module")
def recording(data):
    return join(PreparedFolder(data).split("test"), lambda index: 10 + index)


def test_a_long_recording_is_split_by_default_and_scores_near_its_clips(
    endless, model, recording, tmp_path
):
    frames, sentences = recording
    uncut = tmp_path / "uncut.npy"
    references = tmp_path / "ref.json"
    out = tmp_path / "out.json"
    np.save(uncut, frames)
    references.write_text(json.dumps(sentences))
    slt("translate", endless, uncut, "--waitk", 3, "--out", out).ok()
    words = json.loads(out.read_text())[0]["words"]
    assert model.translate([frames], waitk=3) == [" ".join(word["text"] for word in words)]
    assert len({word["sentence_ms"] for word in words}) == len(sentences)

    files = ["--hyp", out, "--ref", references]
    scores = json.loads(slt("score-stream", *files, "--frame-ms", FRAME_MS, "--json").ok())
    assert scores["rouge_l"] > 60
    assert 0 < scores["LAAL"] < 4000


def test_sentences_without_a_pause_are_told_apart(model, data):
    frames, sentences = join(PreparedFolder(data).split("test"), lambda index: 0)
    words = model.stream(waitk=3, endless=True).replay(frames)
    found = np.unique([word.sentence_ms / FRAME_MS for word in words])
    errors = [np.abs(found - sentence["start"]).min() for sentence in sentences]
    assert len(found) == len(sentences)
    assert max(errors) <= 3


def test_a_checkpoint_that_cannot_split_refuses_with_the_way_forward(gaslt, recording, tmp_path):
    uncut = tmp_path / "uncut.npy"
    np.save(uncut, np.tile(recording[0], (2, 1)))
    slt("translate", gaslt, uncut).refused("uncut.npy", "slt endless", "--one-sentence")
    assert slt("translate", gaslt, uncut, "--one-sentence").ok().strip()


@pytest.mark.parametrize("policy", ["waitk:2", "stable:0.5,0", None])
@settings(max_examples=6)
@given(st.lists(st.integers(0, 150), max_size=8), st.integers(0, 149))
def test_no_peeking_and_no_chunk_effects_across_sentence_ends(model, recording, policy, cuts, kept):
    def timed(chunks):
        stream = model.stream(policy=policy, endless=True)
        words = [word for chunk in chunks for word in stream.push(chunk)] + stream.finish()
        return [(word.text, word.sentence_ms, word.time_ms) for word in words]

    def early(words):
        return [word for word in words if word[2] <= FRAME_MS * kept]

    frames = recording[0][:150]
    words = timed([frames])
    assert len({word[1] for word in words}) > 1
    assert timed(np.split(frames, sorted(cuts))) == words
    assert early(timed([frames[:kept], recording[0][200:240]])) == early(words)


@pytest.mark.parametrize("frame", [0, 17])
def test_a_minute_of_rest_writes_no_words(model, recording, frame):
    assert model.stream(waitk=1, endless=True).replay(rest(recording[0][frame], MINUTE)) == []


def test_a_minute_of_short_rests_in_changing_postures_writes_no_words(model):
    random = np.random.default_rng(0)
    rests = [rest(random.normal(0, 0.25, 12), random.integers(4, 20), seed) for seed in range(65)]
    assert model.stream(waitk=1, endless=True).replay(np.concatenate(rests)) == []


def test_nothing_more_is_written_once_the_signer_has_left(model, recording):
    frames, sentences = recording
    end = sentences[0]["end"]
    empty = np.zeros((MINUTE, 12), np.float32)
    words = model.stream(waitk=1, endless=True).replay(np.concatenate([frames[:end], empty]))
    assert len({word.sentence_ms for word in words}) == 1
    assert words[-1].time_ms <= end * FRAME_MS + 600


def test_finished_sentences_are_forgotten(model, recording):
    def tensors_alive():
        gc.collect()
        return sum(type(thing) is torch.Tensor for thing in gc.get_objects())

    frames, sentences = recording
    frames = frames[: sentences[6]["start"]]
    stream = model.stream(waitk=2, endless=True)
    stream.push(frames)
    before = tensors_alive()
    stream.push(np.tile(frames, (4, 1)))
    assert tensors_alive() <= before + 5
