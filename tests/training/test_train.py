"""`slt train`, from a prepared folder to model.pt."""

import shlex
import shutil

import pytest
import torch
from omegaconf import OmegaConf

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.training import train
from support.commands import run, slt

TINY = [
    "model.embed_dim=16",
    "model.ffn_dim=16",
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "dataset.batch_size=8",
]
SHORT = [*TINY, "optimization.max_update=8", "dataset.validate_interval_updates=4"]


@pytest.fixture(scope="module")
def finished(once, data):
    def make(out):
        printed = slt("train", data, "--out", out / "model", "--device", "cpu", *SHORT).ok()
        (out / "printed").write_text(printed)

    return once("slt-train", make)


def last_weights(out):
    return Checkpoint(out / "checkpoints" / "checkpoint_last.pt").weights()


def test_it_explains_itself_and_writes_a_small_model_that_translates(finished, data, toy):
    printed = (finished / "printed").read_text()
    assert "The corpus has glosses" in printed
    assert "update 4 of 8: dev loss" in printed
    assert "dev WER" in printed
    assert "BLEU" not in printed  # validation and tuning use one metric
    assert "INFO" not in printed
    model = finished / "model" / "model.pt"
    state = torch.load(model, weights_only=True)
    assert "last_optimizer_state" not in state
    assert str(data.parent).encode() not in model.read_bytes()
    assert Checkpoint(model).spec.sentence_finder is not None
    assert len(Translator.load(model).translate([toy / "clips" / "test-0.npy"])) == 1


def test_the_printed_fairseq_command_reaches_the_same_weights(finished, tmp_path):
    printed = (finished / "printed").read_text()
    command = printed.partition("The same training in fairseq: ")[2].splitlines()[0]
    run(*shlex.split(command), f"checkpoint.save_dir={tmp_path / 'checkpoints'}").ok()
    torch.testing.assert_close(last_weights(tmp_path), last_weights(finished / "model"))


def test_an_interrupted_training_goes_on_to_the_same_weights(finished, data, tmp_path):
    changes = OmegaConf.from_dotlist(SHORT)
    changes = {
        f"{section}.{key}": value for section in changes for key, value in changes[section].items()
    }

    def interrupt(line):
        if line.startswith("update 8"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "first", changes=changes, device="cpu", report=interrupt)
    assert not (tmp_path / "first" / "model.pt").exists()
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    slt("train", data, "--out", moved, *SHORT, "common.seed=2").refused("other settings")
    printed = slt("train", data, "--out", moved, "--device", "cpu", *SHORT).ok()
    assert "update 4 of" not in printed
    torch.testing.assert_close(last_weights(moved), last_weights(finished / "model"))


def test_finished_work_is_never_replaced_unasked(finished, data, tmp_path):
    out = shutil.copytree(finished / "model", tmp_path / "model")
    before = (out / "model.pt").read_bytes()
    assert "finished already" in slt("train", data, "--out", out, *SHORT).ok()
    slt("train", data, "--out", out, "--live", *SHORT).refused("--live", "--overwrite")
    slt("train", data, "--out", out, "--overwrite", "model.haeds=2").refused("model.heads")
    assert (out / "checkpoints" / "checkpoint_last.pt").exists()
    (out / "training.json").unlink()
    slt("train", data, "--out", out, "--overwrite").refused("checkpoints", "not from `slt train`")
    shutil.rmtree(out / "checkpoints")
    slt("train", data, "--out", out).refused("model.pt already exists")
    slt("train", data, "--out", out, "--from", out / "model.pt").refused("holds the input")
    assert (out / "model.pt").read_bytes() == before


def test_a_refused_setting_can_be_corrected_in_the_same_folder(data, tmp_path):
    slt("train", data, "--out", tmp_path, *SHORT, "model.dropout=2").refused("dropout")
    slt("train", data, "--out", tmp_path, *SHORT, "model.heads=5").refused("heads 5")


def test_a_live_model_is_fine_tuned_from_an_offline_one(finished, data, toy, tmp_path):
    start = finished / "model" / "model.pt"
    brief = ["optimization.max_update=2", "optimization.lr=1e-6", "dataset.batch_size=4"]
    slt("train", data, "--out", tmp_path, "--live", "--from", start, *brief).ok()
    tuned = Checkpoint(tmp_path / "model.pt")
    assert tuned.spec.simultaneous
    assert tuned.spec.policy is not None
    name = "decoder.output.weight"
    expected = Checkpoint(start).weights()[name]
    torch.testing.assert_close(tuned.weights()[name], expected, atol=1e-3, rtol=0)


def test_minutes_become_a_stored_number_of_updates(data, tmp_path):
    slt("train", data, "--out", tmp_path, "--minutes", 0, *TINY).refused("above 0")
    slt("train", data, "--out", tmp_path, "--minutes", 1, *SHORT).refused("Give one")
    printed = slt("train", data, "--out", tmp_path, "--minutes", 0.005, *TINY).ok()
    updates = OmegaConf.load(tmp_path / "recipe.yaml").optimization.max_update
    assert f"training takes {updates} updates instead" in printed
    assert Checkpoint(tmp_path / "checkpoints" / "checkpoint_last.pt").updates == updates
