"""Every option of fairseq's own commands works, or is refused by name."""

import pytest
from fairseq import options

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.tasks import command_line, stock_options
from support.commands import logged, slt
from support.in_turn import SMALL_CORPUS, run_in_turn, training, using

CHECKPOINT = SMALL_CORPUS.parent / "checkpoints" / "offline.pt"
CLASSIFIED = set(stock_options.REFUSED).union(*stock_options.WORKING.values())


def test_no_option_of_the_installed_fairseq_is_unclassified(monkeypatch):
    assert set(command_line.stock_defaults()) <= CLASSIFIED
    assert not set(stock_options.REFUSED) & set().union(*stock_options.WORKING.values())
    monkeypatch.setattr("sys.argv", ["fairseq"])
    parsers = [
        options.get_training_parser(),
        options.get_validation_parser(),
        options.get_interactive_generation_parser(),
    ]
    flags = {action.dest for parser in parsers for action in parser._actions}
    by_name = {"task", "arch", "criterion", "optimizer", "lr_scheduler", "scoring"}
    assert flags - CLASSIFIED == {"help", "bpe", "tokenizer", *by_name}


@pytest.mark.parametrize("command", stock_options.WORKING)
def test_an_option_that_would_be_ignored_is_refused_by_name(command):
    defaults = command_line.stock_defaults()
    for name in set(defaults) - stock_options.WORKING[command]:
        with pytest.raises(InputError, match=f"{flag(name)}[. ]"):
            command_line.check({**defaults, name: "changed"}, command)


def test_mistakes_end_in_one_line_that_shows_the_way(tmp_path):
    plateau = "--lr-scheduler validation_plateau"
    in_training = {
        "--store-ema": "slt average",
        "--memory-efficient-fp16": "--fp16 or --amp",
        "--bf16": "--precision bfloat16",
        "--fp16 --amp": "not both",
        "--ddp-backend fully_sharded": "legacy_ddp",
        "--distributed-world-size 99": "--distributed-init-method",
        "--log-interval 0": "at least 1",
        "--seed -1": "at least 0",
        "--optimizer-overrides lr": "dictionary",
        "--whole-sentence-beam": "no effect in fairseq-train",
        "--restore-file absent.pt": "no such file",
        f"--save-dir {CHECKPOINT}": "is a file",
        f"{plateau} --lr 5e-4 --warmup-updates 8000 --stop-min-lr 1e-7": "before it begins",
        "--lr-scheduler inverse_sqrt --warmup-updates 0": "--lr-scheduler inverse_sqrt",
        "--skip-remainder-batch --batch-size 999": "leaves no update",
        "--lr 1e9 --max-update 30": "diverged",
    }
    in_generating = {
        "--sampling": "--sampling",
        "--replace-unk": "--replace-unk",
        "--num-shards 2": "--num-shards",
        "--distributed-world-size 2": "--num-shards",
        "--model-overrides {'window':3}": "--model-overrides",
    }
    cases = [(training(tmp_path, flags), way) for flags, way in in_training.items()]
    cases += [(using("generate", CHECKPOINT, flags), way) for flags, way in in_generating.items()]
    cases.append((using("interactive", CHECKPOINT), "slt translate"))
    cases.append((using("validate", tmp_path / "absent.pt"), "no such file"))
    slt("export", CHECKPOINT, "--out", tmp_path / "bare.pt").ok()
    cases.append((using("validate", tmp_path / "bare.pt"), "slt evaluate"))
    cases.append(
        (training(tmp_path, f"--restore-file {tmp_path}/bare.pt"), "--finetune-from-model")
    )
    for result, (_, way) in zip(run_in_turn(*(command for command, _ in cases)), cases):
        result.refused(way)


def test_stock_options_work_together_and_their_checkpoint_resumes(tmp_path):
    flags = f"""
        --optimizer adamax --lr-scheduler polynomial_decay --update-freq 2 --clip-norm 1
        --curriculum 1 --grouped-shuffling --valid-subset dev,test --keep-best-checkpoints 2
        --checkpoint-suffix=-a --log-file {tmp_path / "log"}
    """
    last = tmp_path / "checkpoint_last-a.pt"
    *trainings, validation, scoring = run_in_turn(
        training(tmp_path, flags),
        training(tmp_path, f"{flags} --max-update 6"),
        using("validate", last, "--log-format json"),
        using("generate", last, "--scoring wer"),
    )
    assert Checkpoint(last).updates == 6, trainings[-1].output[-2000:]
    assert logged(validation.ok(), "valid")[0]["loss"] > 0
    assert "WER: " in scoring.output or "error: --scoring wer needs" in scoring.output
    records = [line for line in (tmp_path / "log").read_text().splitlines() if "epoch" in line[:9]]
    assert len(records) == len(set(records)) == 6
