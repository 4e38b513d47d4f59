import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.files import claimed
from slt_fairseq.sentences import teaching
from slt_fairseq.sentences.teaching import teach_sentences


@pytest.fixture
def checkpoint(gaslt, tmp_path):
    return shutil.copy(gaslt, tmp_path / "model.pt")


def test_only_the_finder_changes_and_the_seed_decides_it(checkpoint, gaslt, data, tmp_path):
    np.save(tmp_path / "rest.npy", np.full((40, 12), 0.3, np.float32))
    state = torch.get_rng_state()
    outputs = []
    for seed in (1, 1, 2):
        teach_sentences(checkpoint, data, [tmp_path / "rest.npy"], updates=10, seed=seed)
        outputs.append(Checkpoint(checkpoint).spec.sentence_finder["output.weight"])
    assert torch.equal(outputs[0], outputs[1])
    assert not torch.equal(outputs[0], outputs[2])
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(Checkpoint(checkpoint).weights(), Checkpoint(gaslt).weights())


@pytest.mark.parametrize("in_place", [False, True])
def test_a_checkpoint_that_is_replaced_meanwhile_is_left_alone(
    checkpoint, simulslt, data, monkeypatch, in_place
):
    train_finder = teaching.train_finder

    def train_and_replace(*arguments):
        finder = train_finder(*arguments)
        if not in_place:
            os.remove(checkpoint)
        shutil.copy(simulslt, checkpoint)
        return finder

    monkeypatch.setattr(teaching, "train_finder", train_and_replace)
    with pytest.raises(InputError, match="replaced meanwhile"):
        teach_sentences(checkpoint, data, updates=10)
    assert checkpoint.read_bytes() == simulslt.read_bytes()


def test_a_checkpoint_that_another_command_is_changing_is_refused(checkpoint, gaslt, data):
    with claimed(checkpoint), ThreadPoolExecutor() as other:
        refusal = other.submit(teach_sentences, checkpoint, data, updates=10).exception()
    assert isinstance(refusal, InputError)
    assert checkpoint.read_bytes() == gaslt.read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"updates": 9}, "--updates must be at least 10"),
        ({"seed": -1}, "--seed must be"),
        ({"rests": ["missing.npy"]}, "missing.npy"),
    ],
)
def test_bad_settings_are_refused(checkpoint, data, settings, message):
    with pytest.raises(InputError, match=message):
        teach_sentences(checkpoint, data, **settings)
