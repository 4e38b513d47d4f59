import csv
import io
import json
import math
from pathlib import Path

import numpy as np
import pytest

from slt_fairseq.evaluation.scoring import score_files
from support.commands import SHARED, needs_shared, slt


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    for name, text in files.items():
        Path(name).write_bytes(text.encode())


def scores(*arguments):
    return json.loads(slt("score", *arguments, "--json").ok())


@needs_shared
def test_standard_scores_agree_with_the_published_ones():
    folder = SHARED / "wmt_slt22"
    table = csv.reader((folder / "published_scores.csv").read_text().splitlines())
    rows = [row for row in table if (folder / f"{row[0]}.txt").exists()]
    assert len(rows) == 6
    reports = score_files([folder / f"{row[0]}.txt" for row in rows], folder / "REFERENCE.txt")
    for report, (_, bleu, _, _, chrf, *_) in zip(reports, rows):
        assert report.scores["sacrebleu"] == pytest.approx(float(bleu.split()[0]), abs=0.05)
        assert report.scores["chrf"] == pytest.approx(float(chrf.split()[0]), abs=0.05)


@pytest.fixture
def systems():
    random = np.random.default_rng(0)
    references = random.integers(50, size=(40, 9))
    for name, wrong in {"ref": 0, "=base|_1_": 0.3, "near": 0.3, "better": 0.05}.items():
        words = np.where(random.random(references.shape) < wrong, 99, references)
        np.savetxt(name, words, "w%d")
    return ["--ref", "ref", "--samples", 200, "--hyp", "=base|_1_", "near", "better", "=base|_1_"]


def test_a_real_difference_is_significant_and_chance_is_not(systems):
    results = scores(*systems)
    for key in ("bleu4", "rouge_l", "chrf", "sacrebleu", "wer"):
        base, near, better, same = (result["bootstrap"][key] for result in results)
        assert base["p_value"] is None
        assert better["p_value"] < 0.01 < near["p_value"] < same["p_value"] == 1
        assert base["score"] == pytest.approx(results[0][key])


def test_names_stay_text_in_every_table(systems):
    assert r"=base\|\_1\_" in slt("score", *systems).ok()
    latex = slt("score", *systems, "--format", "latex").ok()
    assert r"=base|\_1\_" in latex
    assert r"$\pm$" in latex
    rows = list(csv.reader(io.StringIO(slt("score", *systems, "--format", "csv").ok())))
    assert rows[1][0] == "'=base|_1_"
    assert {len(row) for row in rows} == {16}


def test_groups_empty_lines_and_lengths():
    write(ref="\ufeffa b\r\nc\u2028d\r\n", hyp="a b\n\n", short="a b\n", by="de\nzh\n")
    report = scores("--ref", "ref", "--hyp", "hyp", "--by", "by")
    assert report["empty"] == 1
    assert report["wer"] == 50
    assert report["groups"]["de"]["wer"] == 0
    assert report["groups"]["zh"]["wer"] == 100
    slt("score", "--ref", "ref", "--hyp", "short").refused("short has 1 lines", "ref has 2")


def test_every_repeated_file_counts():
    write(first="a b\nx x\n", second="y y\nc d\n", right="a b\nc d\n", wrong="a z\nc d\n")
    right, wrong = scores("--hyp", "right", "--ref", "first", "--hyp", "wrong", "--ref", "second")
    assert (right["wer"], wrong["wer"]) == (0, 25)
    assert right["signatures"]["chrf"].startswith("nrefs:2")


def test_glosses_are_words_in_any_script_and_are_cleaned_on_request():
    write(ref="今天 下雨\nloc-NORD REGEN REGEN\n", hyp="今天 下雪 吗\nNORD REGEN\n")
    listing = slt("score", "--ref", "ref", "--hyp", "hyp", "--glosses").ok()
    assert "80.00  2 substitutions, 1 deletions, 1 insertions, of 5" in listing
    assert "BLEU" not in listing
    cleaned = scores("--ref", "ref", "--hyp", "hyp", "--clean", "phoenix")
    assert (cleaned["wer"], cleaned["substitutions"], cleaned["deletions"]) == (50, 1, 0)


def test_a_recorded_leak_is_told_with_the_scores():
    write(**{"test.hyp": "a\n", "test.ref": "a\n", "test.warning": "Training saw test.\n"})
    assert scores("--hyp", "test.hyp", "--ref", "test.ref")["warning"] == "Training saw test."
    assert "Training saw test." in slt("score", "--hyp", "test.hyp", "--ref", "test.ref").output


def test_folds_get_a_mean_a_deviation_and_a_paired_test():
    errors = {"old": (2, 5, 8), "new": (1, 3, 5)}
    for fold, word in enumerate("abc"):
        write(**{f"ref{fold}": f"{word} " * 10})
        for name, counts in errors.items():
            write(**{f"{name}{fold}": "x " * counts[fold] + f"{word} " * (10 - counts[fold])})
    runs = ["--runs", "old", "old0", "old1", "old2", "--runs", "new", "new0", "new1", "new2"]
    folds = ["--fold-ref", "ref0", "ref1", "ref2"]
    old, new = scores(*runs, *folds)
    assert old["wer"] == {"mean": 50, "deviation": 30, "p_value": None}
    t = 20 / (10 / math.sqrt(3))  # the differences are 10, 20 and 30
    assert new["wer"]["p_value"] == pytest.approx(1 - t / math.sqrt(2 + t**2))
    assert [run["wer"] for run in new["runs"]] == [10, 30, 50]
    assert "30.00 ± 20.00 (p = 0.074)" in slt("score", *runs, *folds).ok()
    [seeds] = scores("--runs", "old", "old0", "new0", "--ref", "ref0")
    assert seeds["wer"]["mean"] == 15
    slt("score", *runs[:-1], *folds).refused("old has 3, new has 2")
    slt("score", "--runs", "old0", "old1", "old2", *folds).refused("name first")


def test_a_sentence_without_any_reference_is_named(tmp_path):
    (tmp_path / "hyp").write_text("a b\nc\nd\n")
    (tmp_path / "ref").write_text("a b\n\nd\n")
    result = slt("score", "--hyp", tmp_path / "hyp", "--ref", tmp_path / "ref")
    result.ok()
    assert "ref, line 2: there is no reference" in result.output
