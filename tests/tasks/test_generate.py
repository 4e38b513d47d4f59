import json
import os
import shutil

import numpy as np
import pytest
import torch

from slt_fairseq import InputError, Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.metrics.quality import scores_line
from support.commands import generate, logged, prepare_tables, slt, train
from support.in_turn import SMALL_CORPUS, run_in_turn, using


def lines(path):
    return path.read_text().split("\n")[:-1]


def clips_of(folder):
    test = PreparedFolder(folder).split("test")
    return [test.frames(index) for index in range(len(test))]


def scored(folder, *flags):
    files = ["--hyp", folder / "test.hyp", "--ref", folder / "test.ref"]
    return json.loads(slt("score", *files, *flags, "--json").ok())


def test_results_come_in_manifest_order_with_the_score_of_slt_score(gaslt, toy, tmp_path):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    table = corpus / "test.tsv"
    table.write_text(table.read_text().replace("the book", "the unheard-of </s>"))
    folder = tmp_path / "data"
    prepare_tables(corpus, folder).ok()
    search = ["--batch-size", 3, "--beam", 3, "--nbest", 2]
    generate(folder, gaslt, "--results-path", tmp_path, *search).ok()

    alone = Translator.load(shutil.copy(gaslt, tmp_path / "alone.pt"))
    assert lines(tmp_path / "test.hyp") == alone.translate(clips_of(folder), beam=3)
    references = PreparedFolder(folder).split("test").texts
    assert lines(tmp_path / "test.ref") == references
    assert any("unheard-of" in text for text in references)
    log = lines(tmp_path / "generate-test.txt")
    targets = {line for line in log if line.startswith("T-")}
    assert targets == {f"T-{index}\t{text}" for index, text in enumerate(references)}
    assert sum(line.startswith("D-") for line in log) == 32
    assert log[-1].endswith(scores_line(scored(tmp_path)))


def test_an_ensemble_of_two_architectures_scores_as_in_python(gaslt, simulslt, data):
    output = generate(data, f"{gaslt}:{simulslt}").ok()
    rows = [line.split("\t") for line in output.splitlines() if line.startswith("D-")]
    rows.sort(key=lambda row: int(row[0].removeprefix("D-")))
    results = Translator.load([gaslt, simulslt]).run(clips_of(data))
    best = [result.sentences[0].alternatives[0] for result in results]
    assert [text for _, _, text in rows] == [option.text for option in best]
    scores = [float(score) * np.log(2) for _, score, _ in rows]
    assert scores == pytest.approx([option.score for option in best], abs=1e-4)


def test_a_model_trained_on_glosses_alone_writes_glosses(data, gaslt, tmp_path):
    flags = ["--arch", "joint_slt_small", "--criterion", "gloss_ctc", "--max-update", 160]
    output = train(data, tmp_path, *flags, "--validate-interval", 4, "--save-interval", 4).ok()
    validations = logged(output, "valid")
    assert validations[-1]["best_wer"] == min(record["wer"] for record in validations)
    assert "translation_loss" not in validations[-1]

    checkpoint = tmp_path / "checkpoint_best.pt"
    generate(data, checkpoint, "--results-path", tmp_path).ok()
    assert lines(tmp_path / "test.hyp") == Translator.load(checkpoint).translate(clips_of(data))
    entries = PreparedFolder(data).split("test").entries
    assert lines(tmp_path / "test.ref") == [entry.gloss for entry in entries]
    scores = scored(tmp_path, "--glosses")
    assert scores["wer"] < 20
    assert f"WER = {scores['wer']:.2f}" in lines(tmp_path / "generate-test.txt")[-1]
    with pytest.raises(InputError, match="member 2 of the ensemble was trained on glosses alone"):
        Translator.load([gaslt, checkpoint]).translate([])


def test_an_empty_hypothesis_stays_a_line(gaslt, data, tmp_path):
    generate(data, gaslt, "--results-path", tmp_path, "--min-len", 0, "--max-len-b", 0).ok()
    assert lines(tmp_path / "test.hyp") == [""] * 16


def test_the_whole_sentence_beam_says_that_it_is_not_simultaneous(simulslt, data):
    output = generate(data, simulslt, "--waitk", 2, "--whole-sentence-beam").ok()
    assert "not simultaneous" in output.splitlines()[-1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-repeat-ngram-size", 2], "--no-repeat-ngram-size"),
        (["--num-shards", 2], "--num-shards"),
        (["--waitk", 3], "simultaneous model"),
        (["--search-ctc-weight", 0.5], "no such head"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(gaslt, data, flags, message):
    generate(data, gaslt, *flags).refused(message)


def test_another_corpus_is_refused(gaslt, chinese, tmp_path):
    generate(chinese[0], gaslt).refused("vocabulary")
    for seed, split in enumerate(("train", "dev", "test")):
        np.save(tmp_path / f"{split}.npy", np.random.default_rng(seed).normal(size=(5, 13)))
        (tmp_path / f"{split}.tsv").write_text(f"id\tfeatures\ttext\n{split}\t{split}.npy\thi")
    prepare_tables(tmp_path, tmp_path / "data").ok()
    generate(tmp_path / "data", gaslt).refused("feature width 12, but the corpus has 13")


def test_files_that_are_not_our_checkpoints_are_refused(gaslt, tmp_path):
    later = torch.load(gaslt, weights_only=True)
    later["task_state"]["slt_fairseq"]["format_version"] = 99
    for content, message in [
        (later, "format version 99"),
        ({"model": {}}, "not a checkpoint"),
        (os.getcwd, "could run code"),
    ]:
        torch.save(content, tmp_path / "file.pt")
        with pytest.raises(InputError, match=message):
            Translator.load(tmp_path / "file.pt")
    (tmp_path / "file.pt").write_bytes(gaslt.read_bytes()[:9999])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        Translator.load(tmp_path / "file.pt")


@pytest.mark.parametrize("options", [{"dtype": torch.bfloat16}, {"precision": "bfloat16"}], ids=str)
def test_reduced_precision_is_an_option(gaslt, data, options):
    clips = clips_of(data)[:8]
    reduced = Translator.load(gaslt, **options)
    assert reduced.network.decoder.norm.weight.dtype == torch.bfloat16
    exact = Translator.load(gaslt).translate(clips)
    assert sum(map(str.__eq__, exact, reduced.translate(clips))) >= 6


def test_scores_on_a_folder_with_a_leak_say_so(gaslt, toy, tmp_path):
    tables = ["--train", toy / "train.tsv", "--dev", toy / "dev.tsv", "--test", toy / "dev.tsv"]
    options = ["--frame-ms", 80, "--teacher", "none", "--allow-leaks"]
    slt("prepare", "table", *tables, *options, "--out", tmp_path / "data").ok()
    generate(tmp_path / "data", gaslt, "--results-path", tmp_path).ok()
    warning = PreparedFolder(tmp_path / "data").description.leak_warning
    assert lines(tmp_path / "generate-test.txt")[-1].endswith(warning)
    assert warning in scored(tmp_path)["warning"]


def test_generate_and_evaluate_leave_none_of_each_others_files(tmp_path):
    model = SMALL_CORPUS.parent / "checkpoints" / "offline.pt"
    (tmp_path / "test.signer").write_text("of another corpus\n")
    [result] = run_in_turn(using("generate", model, f"--results-path {tmp_path}"))
    result.ok()
    assert not (tmp_path / "test.signer").exists()
    slt("evaluate", model, SMALL_CORPUS, "--out", tmp_path, "--overwrite").ok()
    assert {path.name for path in tmp_path.iterdir()} == {"test.hyp", "test.ref", "test.signer"}
