import csv
import io
import json

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.rouge.rouge import Rouge

from slt_fairseq.metrics import quality
from slt_fairseq.metrics.analyses import (
    average_similarity_difference,
    cumulative_attention_diagonality,
)
from slt_fairseq.metrics.long_form import realign
from support.commands import SHARED, needs_shared, slt

sentence = st.lists(st.sampled_from(["a", "b", "grün", "."]), min_size=1, max_size=8).map(" ".join)


@given(st.lists(st.tuples(sentence | st.just(""), sentence), min_size=1, max_size=5))
def test_rouge_and_word_error_rate_agree_with_other_implementations(pairs):
    hypotheses, references = map(list, zip(*pairs))
    scores = quality.score(hypotheses, references).scores
    rouge, _ = Rouge().compute_score(
        {i: [r] for i, r in enumerate(references)}, {i: [h] for i, h in enumerate(hypotheses)}
    )
    assert scores["rouge_l"] == pytest.approx(100 * rouge)
    assert scores["wer"] == pytest.approx(100 * jiwer.wer(references, hypotheses))


def test_the_papers_bleu_by_hand():
    scores = quality.score(["A b c x"], ["a b c d e"]).scores
    brevity = 100 * np.exp(1 - 5 / 4)
    expected = [
        brevity * 3 / 4,
        brevity * (3 / 4 * 2 / 3) ** (1 / 2),
        brevity * (1 / 4) ** (1 / 3),
        0,
    ]
    assert [scores[f"bleu{order}"] for order in (1, 2, 3, 4)] == pytest.approx(expected)


def test_chinese_is_scored_by_the_character():
    report = quality.score(["他今年五岁。"], ["他今年四岁。"])
    assert report.unit == "char" and [
        report.scores["bleu1"],
        report.scores["rouge_l"],
    ] == pytest.approx([500 / 6] * 2)


@needs_shared
def test_standard_scores_agree_with_the_published_ones():
    folder = SHARED / "wmt_slt22"
    rows = [
        row
        for row in csv.reader((folder / "published_scores.csv").open())
        if (folder / f"{row[0]}.txt").exists()
    ]
    assert len(rows) == 6
    for name, bleu, _, _, chrf, *_ in rows:
        scores = json.loads(
            slt(
                "score",
                "--hyp",
                folder / f"{name}.txt",
                "--ref",
                folder / "REFERENCE.txt",
                "--json",
            ).ok()
        )
        assert [scores["sacrebleu"], scores["chrf"]] == pytest.approx(
            [float(bleu.split()[0]), float(chrf.split()[0])], abs=0.05
        )


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    references = [[f"w{word}" for word in random.integers(50, size=9)] for _ in range(40)]
    for name, wrong in {"ref": 0, "=base|_1_": 0.3, "near": 0.3, "better": 0.05}.items():
        lines = [
            " ".join("x" if random.random() < wrong else word for word in words)
            for words in references
        ]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    return [
        "score",
        "--ref",
        "ref",
        "--samples",
        200,
        "--hyp",
        "=base|_1_",
        "near",
        "better",
        "=base|_1_",
    ]


def test_a_real_difference_is_significant_and_chance_is_not(files):
    systems = json.loads(slt(*files, "--json").ok())
    for key in ("bleu4", "rouge_l", "chrf", "sacrebleu", "wer"):
        base, near, better, same = (system["bootstrap"][key] for system in systems)
        assert (
            base["p_value"] is None
            and better["p_value"] < 0.01 < near["p_value"] < same["p_value"] == 1
        )
        assert base["score"] == pytest.approx(systems[0][key]) and 0 < base["margin"] < 15


def test_names_stay_text_in_every_table(files):
    assert r"=base\|\_1\_" in slt(*files).ok()
    assert r"=base|\_1\_" in (latex := slt(*files, "--format", "latex").ok()) and r"$\pm$" in latex
    rows = list(csv.reader(io.StringIO(slt(*files, "--format", "csv").ok())))
    assert rows[1][0] == "'=base|_1_" and {len(row) for row in rows} == {16}


def test_groups_empty_lines_and_lengths(tmp_path):
    for name, text in {
        "ref": "\ufeffa b\r\nc\u2028d\r\n",
        "hyp": "a b\n\n",
        "short": "a b\n",
        "by": "de\nzh\n",
    }.items():
        (tmp_path / name).write_bytes(text.encode())
    command = ["score", "--ref", tmp_path / "ref", "--hyp"]
    report = json.loads(slt(*command, tmp_path / "hyp", "--by", tmp_path / "by", "--json").ok())
    assert (
        report["empty"],
        report["wer"],
        report["groups"]["de"]["wer"],
        report["groups"]["zh"]["wer"],
    ) == (
        1,
        50,
        0,
        100,
    )
    slt(*command, tmp_path / "short").refused("short has 1 lines", "ref has 2")


def test_cad_by_hand():
    assert (
        cumulative_attention_diagonality(np.eye(5))
        == cumulative_attention_diagonality(np.ones((1, 1)))
        == 1
    )
    assert cumulative_attention_diagonality(np.eye(2)[::-1]) == 0
    assert cumulative_attention_diagonality(np.full((3, 3), 1 / 3)) == pytest.approx(
        1 - (8 / 3) / 6
    )


def test_asd_by_hand():
    clips, sentences = np.array([[1.0, 0], [0, 2], [-3, 0]]), np.array([[1.0], [1], [2]])
    assert average_similarity_difference(clips, sentences) == pytest.approx((1 + 2 + 1) / 3)


def test_realignment_gives_every_word_to_one_sentence():
    references = [["a", "b", "c"], ["###", "e"], ["f", "g"]]
    assert realign(["a", "b", "c", "f", "g"], references) == [range(3), range(3, 3), range(3, 5)]
    assert realign([], references) == [range(0)] * 3


def test_lag_counts_from_each_sentences_start(tmp_path):
    words = [
        {"text": text, "time_ms": time}
        for text, time in [("a", 500), ("b", 2000), ("c", 11_000), ("d", 11_500)]
    ]
    (tmp_path / "out.json").write_text(json.dumps([{"words": words}]))
    (tmp_path / "ref.csv").write_text("text,start,end\na b,0,2\nc d,10,12\n")
    scores = json.loads(
        slt(
            "score-stream", "--hyp", tmp_path / "out.json", "--ref", tmp_path / "ref.csv", "--json"
        ).ok()
    )
    assert (scores["wer"], scores["AL"]) == (0, ((500 + 1000) / 2 + (1000 + 500) / 2) / 2)
