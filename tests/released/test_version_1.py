"""What the first release wrote still opens, translates alike and trains on."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from support.commands import PLUGIN, generate, logged, run, slt, train

RELEASED = Path(__file__).parent / "v1"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


def checkpoint_of(name):
    return RELEASED / "checkpoints" / f"{name}.pt"


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_gives_its_words_at_their_times(name, monkeypatch):
    monkeypatch.chdir(RELEASED)
    for expected in EXPECTED[name]["translations"]:
        flags = [*expected["flags"].split(), "--format", "json"]
        output = slt("translate", checkpoint_of(name), *expected["clips"], *flags).ok()
        found = {}
        for clip in json.loads(output):
            times = " ".join(f"{word['time_ms']:g}" for word in clip["words"])
            found[clip["file"]] = {"text": clip["text"], "times": times}
        assert found == expected["clips"]


@pytest.mark.parametrize("name", ["offline", "bpe"])
def test_a_prepared_folder_gives_the_same_text_in_fairseq_generate(name, tmp_path):
    folder = RELEASED / EXPECTED[name]["folder"]
    generate(folder, checkpoint_of(name), "--results-path", tmp_path).ok()
    texts = [clip["text"] for clip in EXPECTED[name]["translations"][0]["clips"].values()]
    assert (tmp_path / "test.hyp").read_text().splitlines() == texts


@pytest.mark.parametrize("name", EXPECTED)
def test_training_resumes(name, tmp_path):
    pinned = EXPECTED[name]
    last = shutil.copy(checkpoint_of(name), tmp_path / "checkpoint_last.pt")
    updates = pinned["updates"] + 2
    flags = [*pinned["training"].split(), "--max-update", updates, "--save-dir", tmp_path]
    run("fairseq-train", RELEASED / pinned["folder"], *PLUGIN, *flags).ok()
    before = torch.load(checkpoint_of(name), weights_only=True)
    after = torch.load(last, weights_only=True)
    assert after["optimizer_history"][-1]["num_updates"] == updates
    output = "network.decoder.output.weight"
    moved = (after["model"][output] - before["model"][output]).abs().max()
    assert 0 < moved < 0.1


def test_an_extracted_folder_is_prepared_into_the_same_frames(tmp_path):
    texts = ["sun rain", "rain wind", "wind snow sun", "snow rain sun", "sun wind", "rain snow"]
    rows = [f"clip-{n}\t{RELEASED}/extracted/clip-{n}.npy\t{text}" for n, text in enumerate(texts)]
    flags = ["--teacher", "none", "--out", tmp_path / "data"]
    for split, chosen in (("train", rows[:5]), ("dev", rows[5:])):
        (tmp_path / f"{split}.tsv").write_text("\n".join(["id\tfeatures\ttext", *chosen]))
        flags += [f"--{split}", tmp_path / f"{split}.tsv"]
    slt("prepare", "table", *flags).ok()
    frames = (tmp_path / "data" / "train.f32").read_bytes()
    assert frames == (RELEASED / "poses" / "train.f32").read_bytes()


def test_the_released_extension_trains_and_streams(tmp_path):
    extension = ["--user-dir", RELEASED / "extension"]
    model = ["--arch", "simulslt_small", "--segments", "static", "--waitk", 2]
    parts = ["--attention", "fading", "--criterion", "smooth_states"]
    output = train(
        RELEASED / "words", tmp_path, *extension, *model, *parts, "--max-update", 20
    ).ok()
    assert logged(output, "train")[0]["smoothness_loss"] > 0
    inputs = [tmp_path / "checkpoint_best.pt", RELEASED / "clips" / "test-0.npy"]
    flags = ["--policy", "confident:0", "--format", "json"]
    [result] = json.loads(run("slt", "translate", *inputs, *extension, *flags).ok())
    assert result["words"][0]["time_ms"] == 640
