"""Mixed precision, on the CPU and on a GPU where there is one."""

import socket

import pytest
import torch

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.data.prepared import PreparedFolder
from support.commands import GASLT, SIMULSLT, generate, logged, run_together, train_command
from support.in_turn import run_in_turn, training

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# L2 shows a gradient of the wrong size, to which Adam alone is blind.
SCHEDULE = """
    --weight-decay 0.001 --lr-scheduler polynomial_decay --warmup-updates 30 --max-update 450
    --validate-interval 100 --save-interval 100 --distributed-world-size 1
"""
PRECISIONS = ["--precision float32", "--precision bfloat16", "--amp", "--fp16"]


def test_half_precision_takes_the_steps_of_float32(tmp_path):
    """Plain gradient descent moves in proportion to the gradient, so any wrong scale shows."""
    flags = "--optimizer sgd --lr 0.01 --max-update 3 --dropout 0 --embed-dropout 0"
    runs = {
        "start": "--precision float32 --lr 1e-12",
        "float32": "--precision float32",
        "amp": "--amp --amp-init-scale 64",
        "fp16": "--fp16 --fp16-init-scale 4",
        "overflowing": "--amp --amp-init-scale 65536 --amp-batch-retries 20",
    }
    results = run_in_turn(*(training(tmp_path / name, f"{flags} {runs[name]}") for name in runs))
    outputs = dict(zip(runs, (result.ok() for result in results)))
    assert logged(outputs["amp"], "train")[-1]["loss_scale"] == 64
    assert logged(outputs["overflowing"], "train")[-1]["loss_scale"] < 65536

    def output_layer(name):
        return Checkpoint(tmp_path / name / "checkpoint_last.pt").weights()["decoder.output.weight"]

    expected = output_layer("float32") - output_layer("start")
    for name in ("amp", "fp16", "overflowing"):
        moved = output_layer(name) - output_layer("start")
        assert (moved - expected).norm() < 0.05 * expected.norm(), name


def test_fp16_goes_on_after_an_overflow_on_the_cpu(tmp_path):
    [result] = run_in_turn(training(tmp_path, "--fp16 --fp16-init-scale 65536 --max-update 12"))
    assert "overflowed" in result.ok()
    assert logged(result.output, "train")[-1]["gnorm"] > 0


@needs_gpu
@pytest.mark.parametrize("model", [GASLT, [*SIMULSLT, "--waitk", "1,3"]], ids=["gaslt", "simulslt"])
def test_every_precision_learns_as_well_as_float32_on_a_gpu(data, tmp_path, model):
    folders = [tmp_path / str(number) for number in range(len(PRECISIONS))]
    commands = [
        train_command(data, folder, *model, *f"{SCHEDULE} {flags}".split())
        for folder, flags in zip(folders, PRECISIONS)
    ]
    scores = [logged(result.ok(), "valid")[-1]["bleu4"] for result in run_together(*commands)]
    print(dict(zip(PRECISIONS, scores)))
    assert min(scores) > scores[0] - 15  # one wrong sentence of the twelve costs about 8
    test = PreparedFolder(data).split("test")
    clips = [test.frames(index) for index in range(len(test))]
    checkpoint = folders[-1] / "checkpoint_last.pt"
    on_cpu = Translator.load(checkpoint, "cpu").translate(clips)
    assert Translator.load(checkpoint, "cuda").translate(clips) == on_cpu
    generate(data, checkpoint, "--results-path", tmp_path).ok()
    assert (tmp_path / "test.hyp").read_text().splitlines() == on_cpu


@needs_gpu
def test_two_processes_on_a_gpu_train_a_model_with_an_unused_head(data, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"""
        --sentence-pooling attention_mean --kt-weight 0 --max-update 5 --amp
        --distributed-backend gloo --distributed-world-size 2 --distributed-no-spawn
        --distributed-init-method tcp://127.0.0.1:{port}
    """
    command = train_command(data, tmp_path, *GASLT, *flags.split())
    for result in run_together(*([*command, "--distributed-rank", rank] for rank in (0, 1))):
        result.ok()
    assert Checkpoint(tmp_path / "checkpoint_last.pt").updates == 5
