import json
import shlex
import shutil
import socket
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fairseq.trainer import Trainer

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.optim.adam_l2 import AdamL2, AdamL2Config
from slt_fairseq.optim.validation_plateau import ValidationPlateau, ValidationPlateauConfig
from slt_fairseq.tasks.dataset import SignDataset
from support.commands import (
    GASLT,
    PLUGIN,
    SIMULSLT,
    logged,
    prepare_tables,
    run,
    run_together,
    train,
    train_command,
)
from support.in_turn import run_in_turn

FEW = ["--max-update", 4, "--log-interval", 2]


def test_gaslt_learns_the_toy_language(gaslt, data):
    test = PreparedFolder(data).split("test")
    texts = Translator.load(gaslt).translate([test.frames(index) for index in range(len(test))])
    assert sum(map(str.__eq__, texts, test.texts)) >= 10
    assert "Warning" not in (gaslt.parent / "log").read_text()


def test_the_best_checkpoint_is_the_best_by_bleu_and_validate_agrees(data, tmp_path):
    flags = [
        *GASLT,
        *shlex.split("""
        --max-update 70 --validate-interval-updates 10 --validate-interval 99 --no-epoch-checkpoints
    """),
    ]
    best = max(
        reversed(logged(train(data, tmp_path, *flags).ok(), "valid")),
        key=lambda record: record["bleu4"],
    )
    assert Checkpoint(tmp_path / "checkpoint_best.pt").updates == best["num_updates"]
    command = [
        "fairseq-validate",
        data,
        *PLUGIN,
        "--path",
        tmp_path / "checkpoint_best.pt",
        "--batch-size",
        5,
    ]
    [again] = logged(run(*command, "--log-format", "json").ok(), "valid")
    assert [again[key] for key in ("bleu4", "rouge_l")] == [
        best[key] for key in ("bleu4", "rouge_l")
    ]


def batches_of(dataset, epoch, **limit):
    dataset.set_epoch(epoch)
    order, dropped = dataset.filter_indices_by_size(dataset.ordered_indices(), 5)
    batches = dataset.batch_by_size(order, **limit)
    assert not dropped
    assert sorted(chain(*batches)) == list(range(len(dataset)))
    return batches


def test_batches_are_drawn_anew_and_leave_no_clip_out(data):
    folder = PreparedFolder(data)
    dataset = SignDataset(folder.split("train"), folder.description, seed=1)
    first = batches_of(dataset, 1, max_tokens=5)
    second = batches_of(dataset, 2, max_tokens=200)
    assert list(chain(*first)) != list(chain(*second))
    assert not dataset.can_reuse_epoch_itr_across_epochs


def test_buckets_sort_each_pool_of_batches_by_length(data):
    folder = PreparedFolder(data)
    split = folder.split("train")
    plain = SignDataset(split, folder.description, seed=1)
    bucketed = SignDataset(split, folder.description, seed=1, bucket_batches=10)
    for epoch in (1, 2):
        drawn = np.reshape(batches_of(plain, epoch, max_sentences=8), (4, 80))
        pools = np.reshape(batches_of(bucketed, epoch, max_sentences=8), (4, 80))
        assert (np.sort(pools) == np.sort(drawn)).all()
        assert (np.diff(split.lengths[pools]) >= 0).all()


def test_fp16_leaves_the_frames_as_they_are(data):
    folder = PreparedFolder(data)
    dataset = SignDataset(folder.split("dev"), folder.description, seed=None)
    frames = dataset.collater([0, 1])["net_input"]["frames"]
    dataset.resists_halving = True
    half_run = SimpleNamespace(cfg=SimpleNamespace(common=SimpleNamespace(fp16=True, bf16=False)))
    sample = Trainer._fp_convert_sample(half_run, dataset.collater([0, 1]))
    SignDataset.restore_precision(sample)
    torch.testing.assert_close(sample["net_input"]["frames"], frames, atol=0, rtol=0)


def test_adam_adds_l2_to_the_gradient():
    weight = torch.nn.Parameter(torch.tensor([2.0]))
    weight.grad = torch.zeros(1)
    AdamL2(AdamL2Config(lr=[0.1]), [weight]).step()
    assert weight.item() == pytest.approx(1.9, abs=1e-5)  # decoupled decay would give 1.9998


def test_the_plateau_halves_at_the_tenth_validation_without_a_gain_across_a_resume():
    def schedule():
        optimizer = AdamL2(AdamL2Config(lr=[1.0]), [torch.nn.Parameter(torch.zeros(1))])
        plateau = ValidationPlateau(ValidationPlateauConfig(lr=[1.0]), optimizer)
        plateau.step_update(0)
        return SimpleNamespace(plateau=plateau, rate=optimizer.get_lr)

    first = schedule()
    second = schedule()
    for quality in [5, 4, 5, 3, 3, 3]:
        first.plateau.observe(quality)
    second.plateau.load_state_dict(first.plateau.state_dict())
    rates = []
    for _ in range(15):
        second.plateau.observe(1)
        rates.append(second.rate())
    assert rates == [1] * 4 + [0.5] * 10 + [0.25]


def test_training_stops_at_the_minimum_rate_without_finishing_the_epoch(data, tmp_path):
    flags = shlex.split(
        "--lr-scheduler validation_plateau --lr-patience 0 --lr 1e-6 --stop-min-lr 3e-7"
    )
    train(data, tmp_path, *GASLT, *flags, "--save-interval-updates", 2).ok()
    last = Checkpoint(tmp_path / "checkpoint_last.pt")
    before = Checkpoint(tmp_path / "checkpoint_1_6.pt")
    assert last.updates == 7
    torch.testing.assert_close(last.weights(), before.weights(), atol=0, rtol=0)


def test_an_encoder_moves_to_another_vocabulary_and_vectors_start_the_table(
    gaslt, toy, chinese, tmp_path
):
    (tmp_path / "vectors.txt").write_text("1 3\n。 0.5 -1 2\n")
    prepare_tables(chinese[0].parent, tmp_path / "data", "--vectors", tmp_path / "vectors.txt").ok()
    flags = [*GASLT, "--kt-weight", 0, "--init-encoder", gaslt, "--lr", 1e-12, "--max-update", 1]
    train(tmp_path / "data", tmp_path / "a", *flags).ok()
    tuned = Checkpoint(tmp_path / "a" / "checkpoint_last.pt")
    torch.testing.assert_close(
        tuned.weights("encoder.stack."), Checkpoint(gaslt).weights("encoder.stack.")
    )
    row = tuned.spec.corpus.tokenizer.vocabulary.numbers["。"]
    assert tuned.weights()["decoder.embedding.table.weight"][row].tolist() == pytest.approx(
        [0.5, -1, 2]
    )
    train(tmp_path / "data", tmp_path / "b", *flags, "--window", 5).refused(
        "it has --window 7, but this model has 5"
    )


def test_clips_that_ctc_cannot_spell_are_counted(toy, tmp_path):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    np.save(corpus / "clips" / "train-0.npy", np.ones((1, 12)))
    header, short, *rows = (corpus / "train.tsv").read_text().splitlines()[:4]
    unglossed = ["\t".join([*row.split("\t")[:3], "", "some text"]) for row in rows]
    (corpus / "train.tsv").write_text("\n".join([header, short, *unglossed]))
    prepare_tables(corpus, tmp_path / "data").ok()
    output = train(
        tmp_path / "data", tmp_path, *SIMULSLT, "--waitk", 1, "--batch-size", 1, "--max-epoch", 1
    ).ok()
    [epoch] = logged(output, "train")
    assert epoch["ctc_skipped"] == 3
    assert epoch["ctc_loss"] == 0
    assert np.isfinite(epoch["gnorm"])
    assert "no teacher is given" in output


@pytest.mark.parametrize("taught", [False, True])
def test_prefixes_are_distilled_only_from_a_teacher(taught, data, gaslt, tmp_path):
    flags = [
        *["--teacher", gaslt] * taught,
        *shlex.split("--arch simul_gaslt_small --criterion prefix_distillation"),
    ]
    record = logged(train(data, tmp_path, *flags, *FEW).ok(), "train")[0]
    assert {"translation_loss", "prefix_loss", "change_loss", "kt_loss"} <= set(record)
    assert ("distill_loss" in record) == taught


def test_distillation_is_logged_and_leaves_the_teacher_out(data, gaslt, simulslt, tmp_path):
    output = train(
        data, tmp_path, *SIMULSLT, "--waitk", "1,3", "--teacher", gaslt, "--distill", "both", *FEW
    ).ok()
    [epoch] = logged(output, "train")
    [valid] = logged(output, "valid")
    assert {"ctc_loss", "boundary_loss", "translation_loss", "distill_loss"} <= set(epoch)
    assert {"gloss_wer", "segment_error", "bleu4"} <= set(valid)
    student = Checkpoint(tmp_path / "checkpoint_last.pt")
    assert student.weights().keys() == Checkpoint(simulslt).weights().keys()
    assert student.state["criterion"] is None


def test_setups_that_cannot_train_are_refused(data, chinese, tmp_path):
    cases = [
        (chinese[0], GASLT, "knowledge transfer needs sentence embeddings"),
        (data, [*SIMULSLT, "--waitk", 1, "--teacher", chinese[1]], "its vocabulary"),
        (data, [*GASLT, "--waitk", 3], "needs a simultaneous model"),
        (data, SIMULSLT, "needs --waitk"),
        (data, [*SIMULSLT, "--waitk", "3,0"], "at least 1"),
        (data, [*SIMULSLT, "--waitk", 1, "--criterion", "label_smoothed_kt"], "ctc_distillation"),
        (tmp_path, GASLT, "not a prepared folder"),
    ]
    commands = [train_command(folder, tmp_path / "out", *flags, *FEW) for folder, flags, _ in cases]
    for result, (*_, message) in zip(run_in_turn(*commands), cases):
        result.refused(message)


def test_two_processes_train_together_share_the_teachers_work_and_resume(data, gaslt, tmp_path):
    def train_in_two(epochs):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = f"""
            --waitk 1,2 --teacher {gaslt} --distill sequence --batch-size 64 --max-epoch {epochs}
            --cpu --distributed-world-size 2 --distributed-init-method tcp://127.0.0.1:{port}
        """
        command = train_command(data, tmp_path, *SIMULSLT, *flags.split())
        first, second = run_together(*([*command, "--distributed-rank", rank] for rank in (0, 1)))
        second.ok()
        return first.ok()

    output = train_in_two(epochs=1)
    [epoch] = logged(output, "train")
    [valid] = logged(output, "valid")
    assert epoch["num_updates"] == 3
    assert epoch["bsz"] == pytest.approx(320 / 3, abs=0.1)
    assert valid["bsz"] == 12
    assert "the teacher is translating" in output
    assert "no teacher is given" not in output

    [kept] = tmp_path.glob("teacher-*.jsonl")
    teacher = Translator.load(gaslt)
    split = PreparedFolder(data).split("train")
    decode = teacher.spec.corpus.tokenizer.decode
    texts = [decode(json.loads(line)) for line in kept.read_text().splitlines()]
    assert texts[::8] == teacher.translate([split.frames(index) for index in range(0, 320, 8)])

    output = train_in_two(epochs=2)
    assert logged(output, "train")[-1]["num_updates"] == 6
    assert "the teacher is translating" not in output


def test_tensorboard_gets_the_scores(data, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(data, tmp_path, *GASLT, *FEW, "--tensorboard-logdir", tmp_path / "board").ok()
    assert {"bleu4", "rouge_l", "kt_loss"} <= set(
        EventAccumulator(str(tmp_path / "board" / "valid")).Reload().Tags()["scalars"]
    )
