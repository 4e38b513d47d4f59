import shutil

import pytest
import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from support.commands import GASLT, SIMULSLT, prepare_tables, train

# Everything that draws random numbers or keeps state, over more than two epochs of five updates.
FLAGS = [
    *SIMULSLT,
    "--waitk",
    "1,2,3",
    "--time-stretch",
    0.2,
    "--feature-noise",
    0.1,
    "--batch-size",
    64,
    "--cpu",
]
FLAGS += [
    "--lr-scheduler",
    "validation_plateau",
    "--lr-patience",
    1,
    "--save-interval-updates",
    2,
    "--max-update",
    12,
]

KILL_IN_COPY = """
import os, signal
replace, seen = os.replace, []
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
backward, seen = torch.Tensor.backward, []
def killed(self):
    seen.append(1)
    os.kill(os.getpid(), signal.SIGKILL) if len(seen) == {count} else backward(self)
torch.Tensor.backward = killed
"""


@pytest.fixture(scope="module")
def unbroken(trained, data):
    return trained("unbroken", data, *FLAGS).parent


@pytest.mark.parametrize(
    "kills",
    [
        [KILL_IN_COPY.format(name="best.pt", count=1), KILL_IN_STEP.format(count=6)],
        [
            KILL_IN_COPY.format(name="last.pt", count=2),
            KILL_IN_COPY.format(name="last.pt", count=1),
        ],
        [KILL_IN_COPY.format(name="last.pt", count=7)],
    ],
    ids=["first best, then an epoch's start", "mid-epoch, then an epoch's end", "the final save"],
)
def test_a_killed_run_reaches_the_weights_of_an_unbroken_one(unbroken, data, tmp_path, kills):
    for kill in kills:
        assert train(data, tmp_path, *FLAGS, prelude=kill).status == -9
    train(data, tmp_path, *FLAGS).ok()
    for name in ("checkpoint_last.pt", "checkpoint_best.pt"):
        ours, theirs = Checkpoint(tmp_path / name), Checkpoint(unbroken / name)
        assert ours.updates == theirs.updates
        torch.testing.assert_close(ours.weights(), theirs.weights(), atol=0, rtol=0)


def test_resuming_with_other_data_or_another_model_is_refused(unbroken, data, toy, tmp_path):
    shutil.copy(unbroken / "checkpoint_last.pt", tmp_path)
    train(data, tmp_path, *FLAGS, "--fusion", "reencode").refused(
        "--fusion add, not reencode", "new --save-dir"
    )
    train(data, tmp_path, *GASLT, "--max-update", 1).refused(
        "--arch simulslt_small, not gaslt_small"
    )
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    shutil.copy(corpus / "clips" / "dev-0.npy", corpus / "clips" / "train-0.npy")
    prepare_tables(corpus, tmp_path / "data", "--allow-leaks").ok()
    train(tmp_path / "data", tmp_path, *FLAGS).refused("other data")
    train(
        tmp_path / "data",
        tmp_path / "new",
        *FLAGS,
        "--max-update",
        1,
        "--finetune-from-model",
        tmp_path / "checkpoint_last.pt",
    ).ok()
