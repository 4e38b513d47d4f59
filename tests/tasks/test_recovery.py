import os
import shutil

import numpy as np
import pytest
import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from support.commands import GASLT, SIMULSLT, prepare_tables, train, train_command
from support.in_turn import run_in_turn

# Everything that draws random numbers or keeps state, over more than two epochs of five updates.
SETTINGS = """
    --waitk 1,2,3 --time-stretch 0.2 --feature-noise 0.1 --batch-size 64 --cpu
    --lr-scheduler validation_plateau --lr-patience 1 --save-interval-updates 2 --max-update 12
"""
FLAGS = [*SIMULSLT, *SETTINGS.split()]

KILL_IN_SAVE = """
import os, signal
replace = os.replace
seen = []
def killed(draft, target):
    if str(target).endswith({name!r}):
        seen.append(target)
    if len(seen) == {count}:
        os.truncate(draft, os.path.getsize(draft) // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    replace(draft, target)
os.replace = killed
"""
KILL_IN_STEP = """
import os, signal, torch
backward = torch.Tensor.backward
seen = []
def killed(self):
    seen.append(1)
    if len(seen) == {count}:
        os.kill(os.getpid(), signal.SIGKILL)
    backward(self)
torch.Tensor.backward = killed
"""


@pytest.fixture(scope="module")
def unbroken(trained, data):
    return trained("unbroken", data, *FLAGS).parent


@pytest.mark.parametrize(
    "kills",
    [
        [KILL_IN_SAVE.format(name="best.pt", count=1), KILL_IN_STEP.format(count=6)],
        [
            KILL_IN_SAVE.format(name="last.pt", count=2),
            KILL_IN_SAVE.format(name="last.pt", count=1),
        ],
        [KILL_IN_SAVE.format(name="last.pt", count=7)],
    ],
    ids=["first best, then an epoch's start", "mid-epoch, then an epoch's end", "the final save"],
)
def test_a_killed_run_reaches_the_weights_of_an_unbroken_one(unbroken, data, tmp_path, kills):
    for kill in kills:
        assert train(data, tmp_path, *FLAGS, prelude=kill).status == -9
    train(data, tmp_path, *FLAGS).ok()
    for name in ("checkpoint_last.pt", "checkpoint_best.pt"):
        ours = Checkpoint(tmp_path / name)
        theirs = Checkpoint(unbroken / name)
        assert ours.updates == theirs.updates
        torch.testing.assert_close(ours.weights(), theirs.weights(), atol=0, rtol=0)


def test_files_that_the_first_release_has_torn_are_restored(unbroken, data, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "out")
    os.truncate(out / "checkpoint_last.pt", 1000)
    assert "was cut off" in train(data, out, *FLAGS).ok()
    assert Checkpoint(out / "checkpoint_last.pt").updates == 12


def test_resuming_with_other_data_or_another_model_is_refused(unbroken, data, toy, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    shutil.copy(unbroken / "checkpoint_last.pt", out)
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    np.save(corpus / "clips" / "train-0.npy", np.ones((40, 12)))
    prepare_tables(corpus, tmp_path / "data").ok()
    fusion, architecture, other_data = run_in_turn(
        train_command(data, out, *FLAGS, "--fusion", "reencode"),
        train_command(data, out, *GASLT, "--max-update", 1),
        train_command(tmp_path / "data", out, *FLAGS),
    )
    fusion.refused("--fusion add, not reencode", "new --save-dir")
    architecture.refused("--arch simulslt_small, not gaslt_small")
    other_data.refused("other data")
