import json
import os
import shutil

import numpy as np
import pytest
import torch

from slt_fairseq import InputError, Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.metrics.quality import TITLES
from support.commands import generate, prepare_tables, slt


def lines(path):
    return path.read_text().split("\n")[:-1]


def test_results_come_in_manifest_order_with_the_score_of_slt_score(gaslt, toy, tmp_path):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    (corpus / "test.tsv").write_text(
        (corpus / "test.tsv").read_text().replace("the book", "the unheard-of </s>")
    )
    prepare_tables(corpus, tmp_path / "data").ok()
    generate(
        tmp_path / "data",
        gaslt,
        "--results-path",
        tmp_path,
        "--batch-size",
        3,
        "--beam",
        3,
        "--nbest",
        2,
    ).ok()
    test, log = (
        PreparedFolder(tmp_path / "data").split("test"),
        lines(tmp_path / "generate-test.txt"),
    )
    alone = shutil.copy(gaslt, tmp_path / "alone.pt")
    assert lines(tmp_path / "test.hyp") == Translator.load(alone).translate(
        [test.frames(i) for i in range(16)], beam=3
    )
    assert lines(tmp_path / "test.ref") == test.texts and any(
        "unheard-of" in text for text in test.texts
    )
    assert {line for line in log if line.startswith("T-")} == {
        f"T-{i}\t{text}" for i, text in enumerate(test.texts)
    }
    assert sum(line.startswith("D-") for line in log) == 32
    scores = json.loads(
        slt("score", "--hyp", tmp_path / "test.hyp", "--ref", tmp_path / "test.ref", "--json").ok()
    )
    assert log[-1].endswith(
        ", ".join(f"{title} = {scores[key]:.2f}" for key, title in TITLES.items())
    )


def test_an_empty_hypothesis_stays_a_line(gaslt, data, tmp_path):
    generate(data, gaslt, "--results-path", tmp_path, "--min-len", 0, "--max-len-b", 0).ok()
    assert lines(tmp_path / "test.hyp") == [""] * 16


def test_the_whole_sentence_beam_says_that_it_is_not_simultaneous(simulslt, data):
    assert (
        "not simultaneous"
        in generate(data, simulslt, "--waitk", 2, "--whole-sentence-beam").ok().splitlines()[-1]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-repeat-ngram-size", 2], "--no-repeat-ngram-size"),
        (["--prefix-size", 1], "--prefix-size"),
        (["--waitk", 3], "simultaneous model"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(gaslt, data, flags, message):
    generate(data, gaslt, *flags).refused(message)


def test_another_corpus_is_refused(gaslt, chinese, tmp_path):
    generate(chinese[0], gaslt).refused("vocabulary")
    np.save(tmp_path / "wide.npy", np.ones((5, 13)))
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}.tsv").write_text("id\tfeatures\ttext\na\twide.npy\thi")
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


def test_reduced_precision_is_an_option(gaslt, data):
    test = PreparedFolder(data).split("test")
    clips = [test.frames(index) for index in range(8)]
    exact, reduced = (
        Translator.load(gaslt, dtype=dtype).translate(clips)
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert sum(map(str.__eq__, exact, reduced)) >= 6
