"""Every score on a folder with test data in training says so."""

import json
import shutil

import pytest

from support.commands import SIMULSLT, generate, prepare_tables, run, slt, train

MARK = "--allow-leaks"


@pytest.fixture(scope="module")
def leaky(toy, tmp_path_factory):
    """The toy corpus, whose dev and test splits are two clips of train."""
    corpus = shutil.copytree(toy, tmp_path_factory.mktemp("leaky") / "corpus")
    rows = (corpus / "train.tsv").read_text().splitlines(keepends=True)
    for split in ("dev", "test"):
        (corpus / f"{split}.tsv").write_text("".join(rows[:3]))
    prepare_tables(corpus, corpus / "data", MARK).ok()
    return corpus / "data"


def test_each_validation(leaky, tmp_path):
    flags = ["--waitk", 2, "--max-update", 2, "--save-interval-updates", 1]
    assert train(leaky, tmp_path, *SIMULSLT, *flags).ok().count(MARK) >= 2
    table = leaky.parent / "test.tsv"
    assert MARK in slt("evaluate", tmp_path / "checkpoint_last.pt", table).output


def test_fairseq_generate_and_a_later_score_of_its_files(leaky, simulslt, tmp_path):
    assert MARK in generate(leaky, simulslt, "--results-path", tmp_path).ok()
    files = ["--hyp", tmp_path / "test.hyp", "--ref", tmp_path / "test.ref"]
    assert MARK in json.dumps(json.loads(slt("score", *files, "--json").ok()))


def test_simuleval(leaky, simulslt, tmp_path):
    agent = ["--agent-class", "slt_fairseq.simul.SignAgent", "--checkpoint", simulslt]
    flags = ["--waitk", 2, "--prepared", leaky, "--output", tmp_path]
    assert MARK in run("simuleval", *agent, *flags).ok()


def test_evaluate(leaky, simulslt):
    assert MARK in slt("evaluate", simulslt, leaky).output
    assert MARK in json.loads(slt("evaluate", simulslt, leaky, "--json").ok())["warning"]


def test_tune(leaky, simulslt, tmp_path):
    checkpoint = shutil.copy(simulslt, tmp_path)
    assert MARK in slt("tune", checkpoint, "--prepared", leaky, "--beams", 1, "--lenpens", 1).output


@pytest.mark.parametrize("command", [["curve", "--waitk", 2], ["analyze"]])
def test_reports_keep_it_in_their_files(leaky, simulslt, tmp_path, command):
    name, *flags = command
    assert MARK in slt(name, simulslt, "--prepared", leaky, *flags, "--out", tmp_path).output
    written = [path for path in tmp_path.iterdir() if path.suffix in (".json", ".html", ".tsv")]
    assert written
    assert all(MARK in path.read_text() for path in written)
