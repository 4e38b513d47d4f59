"""`slt train` on points of unknown meaning, where only a handshape tells the words apart."""

import numpy as np
import pytest

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.data.batching import stretch
from slt_fairseq.training import finishing, train
from support.commands import prepare_tables

WORDS = ("fist", "point", "spread")
HANDSHAPES = np.random.default_rng(0).normal(0, 6, (len(WORDS), 21, 2))
BRIEF = {
    "model.embed_dim": 32,
    "model.ffn_dim": 32,
    "model.encoder_layers": 1,
    "dataset.batch_size": 16,
    "optimization.lr": 0.01,
    "optimization.max_update": 70,
    "dataset.validate_interval_updates": 70,
}


def clip_of(word, random):
    """A nose, a hand that signs and one that is often missing. Both hands roam the picture."""
    frames = random.integers(8, 13)
    nose = random.normal([320, 100], 2, (frames, 1, 2))
    hands = []
    for shape in (HANDSHAPES[word], random.normal(0, 6, (21, 2))):
        hands.append(shape + random.normal([320, 300], 60, (frames, 1, 2)))
    hands[1][random.random(frames) < 0.5] = np.nan
    return np.concatenate([nose, *hands], 1).astype(np.float32)


@pytest.fixture
def corpus(tmp_path):
    random = np.random.default_rng(1)
    for split, count in (("train", 60), ("dev", 3)):
        rows = ["id\tfeatures\ttext"]
        for number in range(count):
            name = f"{split}-{number}"
            np.save(tmp_path / f"{name}.npy", clip_of(number % 3, random))
            rows.append(f"{name}\t{name}.npy\t{WORDS[number % 3]}")
        (tmp_path / f"{split}.tsv").write_text("\n".join(rows))
    out = tmp_path / "data"
    prepare_tables(tmp_path, out, frame_ms=100).ok()
    return out


def test_the_hands_are_found_and_their_shapes_are_learned(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(finishing, "teach_sentences", lambda *_, **__: None)
    model = train(corpus, tmp_path / "model", changes=BRIEF, device="cpu")
    spec = Checkpoint(model).spec
    assert spec.config.hand_points == "1-21,22-42"
    assert spec.config.ctc_head == "text"
    assert spec.config.pool_frames == 2

    random = np.random.default_rng(2)
    words = [0, 1, 2] * 4
    texts = Translator.load(model).translate([clip_of(word, random) for word in words])
    assert texts == [WORDS[word] for word in words]


def test_stretching_key_points_makes_no_frame_that_was_not_there():
    frames = np.array([[0], [np.nan], [2], [3]], np.float32)
    stretched = stretch(frames, 1.5, blend=False)
    np.testing.assert_array_equal(stretched[:, 0], [0, np.nan, np.nan, 2, 2, 3])
