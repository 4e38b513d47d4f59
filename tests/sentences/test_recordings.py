"""What the finder learns from, on a corpus whose frames show their own number."""

import numpy as np
import pytest

from slt_fairseq.data.preparation import prepare
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.sentences import recordings
from slt_fairseq.sentences.measuring import FrameMeasures
from slt_fairseq.sentences.recordings import REST, Recordings

CLIP = 20
GAP = 25
LEFT_OUT = 5  # a sentence that the table does not list
SENTENCES = 12


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """A frame holds a thousandth of its number, and a value that moves only in signing."""
    folder = tmp_path_factory.mktemp("cut")
    numbers = np.arange(SENTENCES * (CLIP + GAP))
    moves = (numbers % (CLIP + GAP) < CLIP) * (numbers % 2 + 1)
    np.save(folder / "take.npy", np.stack([numbers / 1000, moves], 1).astype(np.float32))
    rows = []
    for sentence in range(SENTENCES):
        start = sentence * (CLIP + GAP)
        if sentence != LEFT_OUT:
            rows.append(f"s{sentence}\ttake.npy\t{start / 10}\t{(start + CLIP) / 10}\tw{sentence}")
    for name, chosen in (("train", rows[:-1]), ("dev", rows[-1:])):
        table = "\n".join(["id\tfeatures\tstart\tend\ttext", *chosen])
        (folder / f"{name}.tsv").write_text(table)
    tables = {"train": [folder / "train.tsv"], "dev": [folder / "dev.tsv"]}
    prepare("table", folder / "data", **tables, frame_ms=100, teacher="none")
    return PreparedFolder(folder / "data").split("train")


def draw(split, count, rests=()):
    source = Recordings(split, 100, FrameMeasures(2), rests, seed=0)
    return [source.draw() for _ in range(count)]


def test_real_stretches_keep_their_neighbours_and_gaps_but_no_unlabelled_signing(
    split, monkeypatch
):
    monkeypatch.setattr(recordings, "_REAL", 100)
    monkeypatch.setattr(recordings, "_STRETCH", 0)
    for frames, sentences in draw(split, 10):
        numbers = (1000 * frames[:, 0]).round().astype(int)
        assert np.mean(np.diff(numbers) == 1) > 0.95
        assert (sentences != REST).tolist() == (numbers % (CLIP + GAP) < CLIP).tolist()
        assert not frames[sentences == REST, 1].any()
        assert numbers.max() < (SENTENCES - 1) * (CLIP + GAP)  # where dev's clip begins


def test_joined_clips_follow_at_once_or_after_a_rest_that_moves_less(split, monkeypatch):
    monkeypatch.setattr(recordings, "_REAL", 0)
    drawn = draw(split, 20)
    sentences = np.concatenate([recording.sentences for recording in drawn])
    movement = np.abs(np.diff(np.concatenate([recording.frames for recording in drawn])[:, 1]))
    is_same = sentences[:-1] == sentences[1:]
    is_rest = sentences[1:] == REST
    ends = ~is_same & (sentences[:-1] != REST)
    assert 0.5 < is_rest[ends].mean() < 0.8
    assert 0 < movement[is_same & is_rest].mean() < 0.5 * movement[is_same & ~is_rest].mean()


def test_recorded_rests_are_learned_from_as_rest(split):
    drawn = draw(split, 10, rests=[np.full((30, 2), -7, np.float32)])
    labels = np.concatenate([labels[frames[:, 1] == -7] for frames, labels in drawn])
    assert set(labels) == {REST}
