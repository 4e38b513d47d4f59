"""A training never destroys another's work, and several in one process are independent."""

import shutil
from types import SimpleNamespace

import pytest
import torch

from slt_fairseq.checkpoint.averaging import average_checkpoints
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.files import claimed
from slt_fairseq.tasks import validation
from support.commands import ROOT, logged, run, slt
from support.in_turn import SMALL_CORPUS, run_in_turn, training

RECIPE = f"""
common: {{user_dir: {ROOT}/slt_fairseq, cpu: true, log_format: json}}
task: {{_name: sign_to_text, data: {SMALL_CORPUS}}}
model: {{_name: gaslt_small, embed_dim: 16, ffn_dim: 16, encoder_layers: 1, decoder_layers: 1}}
criterion: {{_name: label_smoothed_kt, kt_weight: 0}}
optimizer: {{_name: adam_l2}}
lr_scheduler: {{_name: fixed}}
dataset: {{batch_size: 8, num_workers: 0}}
optimization: {{max_update: 2, lr: [0.003]}}
distributed_training: {{distributed_world_size: 1}}
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
"""
CTRL_C = """
import signal
from fairseq.trainer import Trainer
Trainer.clip_grad_norm = lambda *_: signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.fixture(scope="module")
def finished(once):
    """A training of four updates, with a checkpoint after each."""

    def make(out):
        run(*training(out, "--max-update 4 --save-interval-updates 1")).ok()

    return once("four-updates", make)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def hydra_command(folder, *settings):
    (folder / "mine.yaml").write_text(RECIPE)
    places = [f"hydra.run.dir={folder}", f"hydra.sweep.dir={folder}"]
    return [
        "fairseq-hydra-train",
        "--config-dir",
        folder,
        "--config-name",
        "mine",
        *settings,
        *places,
    ]


def test_no_training_overwrites_another(finished, tmp_path):
    lone = tmp_path / "lone"
    lone.mkdir()
    shutil.copy(finished / "checkpoint_best.pt", lone)
    used = shutil.copytree(finished, tmp_path / "used")
    busy = tmp_path / "busy"
    before = contents(lone), contents(used)
    same = "--max-update 4 --save-interval-updates 1"
    foreign = f"--restore-file {finished}/checkpoint_1_1.pt --reset-optimizer"
    cases = [
        (training(lone), "would overwrite"),
        (training(lone, f"--finetune-from-model {lone}/checkpoint_best.pt"), "would overwrite"),
        (training(used, foreign), "would overwrite"),
        (training(used, "--max-update 9 --seed 2"), "--seed 1, not 2"),
        (training(used, "--max-update 9 --weight-decay 0"), "--weight-decay 0.001, not 0"),
        (training(used, "--max-update 9 --best-checkpoint-metric wer"), "bleu4, not wer"),
        (training(used, f"{same} --label-smoothing 0"), "to its end with --label-smoothing"),
        (training(busy), "is in use"),
        (training(lone / "checkpoint_best.pt"), "is a file"),
    ]
    with claimed(busy / "checkpoint_last.pt"):
        *refusals, again = run_in_turn(*(command for command, _ in cases), training(used, same))
    for result, (_, cause) in zip(refusals, cases):
        result.refused(cause)
    assert "reached the end" in again.ok()
    assert (contents(lone), contents(used)) == before


def test_patience_and_the_best_score_survive_a_restart_and_a_reset(tmp_path):
    """With so low a rate, no validation gains on the first."""
    flags = "--lr 1e-12 --patience 3 --save-interval-updates 1"
    by_loss = "--best-checkpoint-metric loss"
    for result in run_in_turn(
        training(tmp_path / "a", flags),
        training(tmp_path / "a", f"{flags} --max-update 99"),
        training(tmp_path / "b", by_loss),
        training(tmp_path / "b", f"{by_loss} --reset-optimizer --lr 3 --max-update 1"),
    ):
        result.ok()
    assert Checkpoint(tmp_path / "a" / "checkpoint_last.pt").updates == 4
    assert Checkpoint(tmp_path / "b" / "checkpoint_last.pt").updates == 1
    assert Checkpoint(tmp_path / "b" / "checkpoint_best.pt").updates == 2


def test_each_run_of_a_sweep_has_its_own_best_and_its_own_logs(tmp_path):
    """The second run is the worse one. The recipe names no metric."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folders = [
        f"checkpoint.save_dir={tmp_path}/run-${{optimization.max_update}}",
        "common.tensorboard_logdir=${checkpoint.save_dir}",
    ]
    output = run(*hydra_command(tmp_path, "-m", "optimization.max_update=25,1", *folders)).ok()
    for updates in (25, 1):
        best = Checkpoint(tmp_path / f"run-{updates}" / "checkpoint_best.pt")
        assert best.state["cfg"]["checkpoint"]["best_checkpoint_metric"] == "bleu4", output
        board = EventAccumulator(str(best.path.parent / "valid")).Reload()
        assert board.Scalars("bleu4")[-1].step == updates
        assert "kt_loss" not in board.Tags()["scalars"]
    assert best.state["extra_state"]["best"] == best.state["extra_state"]["val_loss"]


def test_hydra_keeps_a_chosen_metric_and_refuses_mistakes(tmp_path):
    out = [f"checkpoint.save_dir={tmp_path}/out", "checkpoint.best_checkpoint_metric=loss"]
    typo, sweep, half, sizeless, limit, misplaced, section = run_in_turn(
        hydra_command(tmp_path, "+model.dropot=0.1"),
        hydra_command(tmp_path, "-m", "common.seed=1,2", *out),
        hydra_command(tmp_path, "common.bf16=true"),
        hydra_command(tmp_path, "dataset.batch_size=null"),
        hydra_command(tmp_path, "+optimization.max_epochs=1"),
        hydra_command(tmp_path, "+optimization.patience=1"),
        hydra_command(tmp_path, "+optimisation.max_epoch=1"),
    )
    sweep.refused("--seed 1, not 2")
    assert Checkpoint(tmp_path / "out" / "checkpoint_best.pt").state["extra_state"]["best"] > 1
    typo.refused("dropot")
    limit.refused("Did you mean optimization.max_epoch?")
    misplaced.refused("Did you mean checkpoint.patience?")
    section.refused("Did you mean optimization?")
    half.refused("task.precision")
    sizeless.refused("--batch-size")


def test_fairseqs_plateau_learns_that_a_higher_bleu_is_better():
    saving = SimpleNamespace(best_checkpoint_metric="bleu4", maximize_best_checkpoint_metric=False)
    scheduler = SimpleNamespace(maximize_best_checkpoint_metric=False)
    dataset = SimpleNamespace(disable_validation=True)
    settings = SimpleNamespace(checkpoint=saving, lr_scheduler=scheduler, dataset=dataset)
    validation.keep_the_best(settings, None)
    assert scheduler.maximize_best_checkpoint_metric


@pytest.mark.parametrize(("prelude", "words"), [(FULL_DISK, "Make room"), (CTRL_C, "Interrupted.")])
def test_a_full_disk_or_ctrl_c_leaves_the_folder_as_it_was(finished, tmp_path, prelude, words):
    out = shutil.copytree(finished, tmp_path / "out")
    [result] = run_in_turn(training(out, "--max-update 5"), prelude=prelude)
    assert result.status != 0
    assert words in result.output
    assert "Traceback" not in result.output
    assert contents(out) == contents(finished)


def test_a_run_is_averaged_from_its_folder_but_never_with_another(finished, tmp_path):
    [other] = run_in_turn(training(tmp_path / "other", "--seed 2"))
    assert logged(other.ok(), "valid")
    out = ["--out", tmp_path / "mean.pt"]
    last = finished / "checkpoint_last.pt"
    slt("average", last, tmp_path / "other" / "checkpoint_last.pt", *out).refused(
        "another training"
    )
    slt("average", last, *out).refused("at least two")
    slt("average", finished, "--out", last, "--overwrite").refused("is an input")
    assert "Averaged 4 " in slt("average", finished, *out).ok()
    slt("average", finished, *out).refused("--overwrite")


def test_a_restart_never_ignores_another_starting_model(finished, tmp_path):
    used = shutil.copytree(finished, tmp_path / "used")
    start = finished / "checkpoint_1_1.pt"
    moved = shutil.copy(start, tmp_path / "moved.pt")
    tuned = tmp_path / "tuned"
    fresh, encoder, first, other, same, without = run_in_turn(
        training(used, f"--max-update 5 --finetune-from-model {start}"),
        training(used, f"--max-update 5 --init-encoder {start}"),
        training(tuned, f"--finetune-from-model {start}"),
        training(tuned, f"--max-update 3 --finetune-from-model {finished}/checkpoint_last.pt"),
        training(tuned, f"--max-update 3 --finetune-from-model {moved}"),
        training(tuned, "--max-update 4"),
    )
    fresh.refused("started from fresh weights")
    encoder.refused("not from --init-encoder")
    assert contents(used) == contents(finished)
    other.refused(f"started from --finetune-from-model {start}")
    for result in (first, same, without):
        result.ok()
    last = Checkpoint(tuned / "checkpoint_last.pt")
    assert last.updates == 4
    assert last.state["extra_state"]["origin"]["name"] == str(start)


def test_going_on_from_an_earlier_checkpoint_or_in_a_new_folder(tmp_path):
    """The rate of 3 makes the model worse than it was."""
    old = tmp_path / "old"
    new = tmp_path / "new"
    flags = "--best-checkpoint-metric loss --save-interval-updates 1"
    for result in run_in_turn(
        training(old, f"{flags} --max-update 4"),
        training(new, f"{flags} --max-update 5 --lr 3 --restore-file {old}/checkpoint_last.pt"),
        training(old, f"{flags} --max-update 2 --restore-file {old}/checkpoint_1_1.pt"),
    ):
        result.ok()
    assert Checkpoint(new / "checkpoint_best.pt").updates == 5
    used = average_checkpoints(old, tmp_path / "mean.pt")
    assert [Checkpoint(path).updates for path in used] == [2, 1]


def test_copies_count_once_in_an_average_and_a_folder_is_no_checkpoint(finished, tmp_path):
    files = [finished / f"checkpoint_{name}.pt" for name in ("1_4", "last", "1_1")]
    assert average_checkpoints(files, tmp_path / "mean.pt") == [files[0], files[2]]
    newest, oldest = (Checkpoint(file).weights() for file in files[1:])
    name = "decoder.output.weight"
    mean = Checkpoint(tmp_path / "mean.pt").weights()[name]
    torch.testing.assert_close(mean, (newest[name] + oldest[name]) / 2)
    slt("average", finished, "--out", f"{tmp_path}/new/").refused("must name the model's file")
    slt("export", files[0], "--out", f"{tmp_path}/new/").refused("must name the model's file")
    assert not (tmp_path / "new").exists()
    slt("info", finished).refused(f"such as {finished}/checkpoint_best.pt")


def test_intervals_that_end_with_an_epoch_are_kept_and_averaged_from_the_folder_above(tmp_path):
    epochs = "--batch-size 1000 --max-update 5 --save-interval 99 --validate-interval 99"
    flags = f"{epochs} --save-interval-updates 1 --keep-interval-updates 3"
    run(*training(tmp_path / "checkpoints", flags)).ok()
    kept = sorted(path.name for path in tmp_path.glob("*/checkpoint_*_*.pt"))
    assert kept == ["checkpoint_3_3.pt", "checkpoint_4_4.pt", "checkpoint_5_5.pt"]
    used = average_checkpoints(tmp_path, tmp_path / "mean.pt")
    assert [Checkpoint(path).updates for path in used] == [5, 4, 3]
