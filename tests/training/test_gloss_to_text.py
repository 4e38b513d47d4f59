"""Gloss to text, from tables to translations, offline and under wait-k."""

import csv

import pytest
import torch

from slt_fairseq import InputError, Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.nn.config import NetworkConfig, Sizes
from slt_fairseq.nn.gloss_source import GlossEmbedding
from support import networks
from support.commands import slt

QUICK = [
    "model.embed_dim=32",
    "model.ffn_dim=64",
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "model.dropout=0.0",
    "dataset.batch_size=16",
    "optimization.lr=0.01",
    "optimization.max_update=200",
    "dataset.validate_interval_updates=75",
]


def test_a_live_model_learns_to_reorder_glosses_and_waits_for_k_of_them(toy, tmp_path):
    tables = ["--train", toy / "train.tsv", "--dev", toy / "dev.tsv"]
    slt("prepare", "table", "--source", "gloss", *tables, "--out", tmp_path / "data").ok()
    printed = slt("train", tmp_path / "data", "--out", tmp_path / "model", "--live", *QUICK).ok()
    assert "no teacher is given" not in printed
    translator = Translator.load(tmp_path / "model" / "model.pt")
    assert translator.spec.sentence_finder is None
    saved = tmp_path / "model" / "checkpoints"
    late = [*saved.glob("checkpoint_*_150.pt"), saved / "checkpoint_last.pt"]
    first, second = (Checkpoint(path).weights()["decoder.output.weight"] for path in late)
    torch.testing.assert_close(translator.network.decoder.output.weight, (first + second) / 2)

    with (toy / "test.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    texts = translator.translate([row["gloss"] for row in rows])
    assert sum(text == row["text"] for text, row in zip(texts, rows)) >= 13

    [translation] = translator.run(["TODAY ANNA BOOK BUY NOT"], waitk=2)
    assert [word.time_ms for word in translation.words[:4]] == [2000, 3000, 4000, 5000]


def test_a_large_gloss_number_keeps_its_row_in_half_precision():
    sizes = Sizes(1, 1000.0, tokens=10, source_glosses=3000)
    embedding = GlossEmbedding(NetworkConfig(**networks.SMALL), sizes).eval().bfloat16()
    steps, _ = embedding(torch.tensor([[2049.0], [2048.0]]), networks.layout(2))
    expected = embedding.norm(embedding.table.weight[[2049, 2048]]).relu().bfloat16()
    assert torch.equal(steps, expected)
    assert not torch.equal(steps[0], steps[1])


def test_settings_for_frames_are_refused():
    sizes = Sizes(1, 1000.0, tokens=10, source_glosses=10)
    with pytest.raises(InputError, match="--pool-frames is for frames of signing"):
        GlossEmbedding(NetworkConfig(pool_frames=2), sizes)
