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


@pytest.fixture(scope="module")
def model(endless):
    return Translator.load(endless)


def rest(posture, frames, seed=0):
    return (posture + np.random.default_rng(seed).normal(0, 0.03, (frames, len(posture)))).astype(
        np.float32
    )


@pytest.fixture(scope="module")
def recording(data):
    """The test clips with rests between them, and each sentence's span."""
    split, parts, sentences = PreparedFolder(data).split("test"), [], []
    for index, text in enumerate(split.texts):
        clip, start = split.frames(index), sum(map(len, parts))
        parts += [clip, rest(clip[0], 10 + index, index)]
        sentences.append({"text": text, "start": start, "end": start + len(clip)})
    return np.concatenate(parts), sentences


def test_a_long_recording_is_split_by_default_and_scores_near_its_clips(
    endless, model, recording, tmp_path
):
    frames, sentences = recording
    np.save(tmp_path / "uncut.npy", frames)
    (tmp_path / "ref.json").write_text(json.dumps(sentences))
    slt(
        "translate",
        endless,
        tmp_path / "uncut.npy",
        "--waitk",
        3,
        "--format",
        "json",
        "--out",
        tmp_path / "out.json",
    ).ok()
    words = json.loads((tmp_path / "out.json").read_text())[0]["words"]
    assert abs(len({word["sentence_ms"] for word in words}) - len(sentences)) <= 2
    flags = [
        "--hyp",
        tmp_path / "out.json",
        "--ref",
        tmp_path / "ref.json",
        "--frame-ms",
        80,
        "--json",
    ]
    scores = json.loads(slt("score-stream", *flags).ok())
    assert scores["rouge_l"] > 60 and 0 < scores["LAAL"] < 4000
    assert model.translate([frames], waitk=3) == [" ".join(word["text"] for word in words)]


def test_a_checkpoint_that_cannot_split_refuses_with_the_way_forward(gaslt, recording, tmp_path):
    np.save(tmp_path / "uncut.npy", np.tile(recording[0], (2, 1)))
    slt("translate", gaslt, tmp_path / "uncut.npy").refused(
        "uncut.npy", "slt endless", "--one-sentence"
    )
    assert slt("translate", gaslt, tmp_path / "uncut.npy", "--one-sentence").ok().strip()


@pytest.mark.parametrize("policy", ["waitk:2", None])
@settings(max_examples=6)
@given(st.lists(st.integers(0, 150), max_size=8), st.integers(0, 149))
def test_no_peeking_and_no_chunk_effects_across_sentence_ends(model, recording, policy, cuts, kept):
    frames = recording[0][:150]
    words = model.stream(policy=policy, endless=True).replay(frames)
    assert len({word.sentence_ms for word in words}) > 1
    stream = model.stream(policy=policy, endless=True)
    assert [
        word for chunk in np.split(frames, sorted(cuts)) for word in stream.push(chunk)
    ] + stream.finish() == words
    changed = model.stream(policy=policy, endless=True).replay(
        np.concatenate([frames[:kept], recording[0][200:240]])
    )
    assert [w for w in changed if w.time_ms <= 80 * kept] == [
        w for w in words if w.time_ms <= 80 * kept
    ]


@pytest.mark.parametrize("frame", [0, 17])
def test_a_minute_of_rest_writes_no_words(model, recording, frame):
    assert model.stream(waitk=1, endless=True).replay(rest(recording[0][frame], 750)) == []


def test_finished_sentences_are_forgotten(model, recording):
    def tensors_alive():
        gc.collect()
        return sum(type(thing) is torch.Tensor for thing in gc.get_objects())

    stream, frames = model.stream(waitk=2, endless=True), recording[0][: recording[1][6]["start"]]
    stream.push(frames)
    before = tensors_alive()
    stream.push(np.tile(frames, (4, 1)))
    assert tensors_alive() <= before + 5
