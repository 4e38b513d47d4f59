import tracemalloc
import unicodedata

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.rouge.rouge import Rouge
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from slt_fairseq import InputError
from slt_fairseq.metrics import quality, significance
from slt_fairseq.metrics.glosses import clean_phoenix

sentence = st.lists(st.sampled_from(["a", "b", "grün", "."]), min_size=1, max_size=8).map(" ".join)
hypothesis = sentence | st.just("")
ENGLISH = ["the rain is coming soon", "bring coats and boots today"]
CHINESE = ["他今年四岁了。", "明天早上会下雨。"]


def random_lines(count, wrong=0.0, seed=1):
    """The same sentences at every call, with this share of their words replaced."""
    words = np.random.default_rng(0).integers(50, size=(count, 9))
    words[np.random.default_rng(seed).random(words.shape) < wrong] = 99
    return [" ".join(f"w{word}" for word in row) for row in words]


@given(st.lists(st.tuples(hypothesis, sentence), min_size=1, max_size=5))
def test_error_rate_and_its_parts_equal_jiwers(pairs):
    hypotheses, references = map(list, zip(*pairs))
    report = quality.score(hypotheses, references, "gloss")
    expected = jiwer.process_words(references, hypotheses)
    assert report.scores["wer"] == pytest.approx(100 * expected.wer)
    for kind in ("substitutions", "deletions", "insertions"):
        assert report.edits[kind] == getattr(expected, kind)


@given(st.lists(st.tuples(hypothesis, st.lists(sentence, min_size=1, max_size=3)), min_size=1))
def test_any_number_of_references_agrees_with_other_implementations(pairs):
    hypotheses, references = map(list, zip(*pairs))
    report = quality.score(hypotheses, references)
    rouge, _ = Rouge().compute_score(
        dict(enumerate(references)), {index: [text] for index, text in enumerate(hypotheses)}
    )
    assert report.scores["rouge_l"] == pytest.approx(100 * rouge)
    files = list(zip(*[[*own, None, None][:3] for own in references]))
    for key, metric in {"sacrebleu": BLEU(), "chrf": CHRF(word_order=2)}.items():
        assert report.scores[key] == pytest.approx(metric.corpus_score(hypotheses, files).score)
        assert report.signatures[key] == str(metric.get_signature())
    papers = BLEU(tokenize="none", smooth_method="none").corpus_score(hypotheses, files)
    assert report.scores["bleu4"] == pytest.approx(papers.score)


def test_the_error_rate_takes_the_closest_reference():
    report = quality.score(["a b c"], [["x y", "a b c d", ""]])
    assert report.scores["wer"] == 25
    assert report.edits["deletions"] == 1


def test_the_papers_bleu_by_hand():
    scores = quality.score(["A b c x"], ["a b c d e"]).scores
    brevity = 100 * np.exp(1 - 5 / 4)
    assert scores["bleu1"] == pytest.approx(brevity * 3 / 4)
    assert scores["bleu2"] == pytest.approx(brevity * (3 / 4 * 2 / 3) ** (1 / 2))
    assert scores["bleu3"] == pytest.approx(brevity * (1 / 4) ** (1 / 3))
    assert scores["bleu4"] == 0


def test_chinese_is_scored_by_the_character():
    report = quality.score(["他今年五岁。"], ["他今年四岁。"])
    assert report.unit == "char"
    assert report.scores["bleu1"] == pytest.approx(500 / 6)
    assert report.scores["rouge_l"] == pytest.approx(500 / 6)
    assert "tok:zh" in report.signatures["sacrebleu"]


@pytest.mark.parametrize(
    "text",
    [
        "พรุ่งนี้ฝนจะตกหนัก",
        "あしたはあめがふります",
        "明日は雨が降ります",
        "ថ្ងៃស្អែកមានភ្លៀង",
        "မနက်ဖြန်မိုးရွာမယ်",
        "སང་ཉིན་ཆར་པ་འབབ",
        "내일 아침에 비가 많이 옵니다",
        "Über München wird es schön kühl",
        "ngày mai trời sẽ mưa",
        "कल सुबह तेज़ बारिश होगी",
        "غدا سوف تمطر في الصباح",
    ],
)
def test_equal_text_is_perfect_in_every_script_and_unicode_form(text):
    composed = unicodedata.normalize("NFC", text)
    decomposed = unicodedata.normalize("NFD", text)
    for written, expected in [(composed, decomposed), (decomposed, composed)]:
        scores = quality.score([written], [expected]).scores
        assert scores.pop("wer") == 0
        assert scores == pytest.approx(dict.fromkeys(scores, 100))


@pytest.mark.parametrize("copies", [1, 50])
def test_a_sentences_unit_does_not_depend_on_the_other_languages(copies):
    written = ["the rains are coming soon", "bring coat and boots today"]
    hypotheses = written + CHINESE * copies
    references = ENGLISH + CHINESE * copies
    groups = quality.score_groups(hypotheses, references, ["en"] * 2 + ["zh"] * 2 * copies)
    assert groups["en"] == quality.score(written, ENGLISH)
    assert groups["en"].scores["wer"] == 30
    assert groups["zh"].unit == "char"
    whole = quality.score(hypotheses, references)
    assert whole.unit == "mixed"
    assert whole.edits["substitutions"] == 3
    assert whole.edits["reference_length"] == 10 + 15 * copies
    assert quality.quick_scores(hypotheses, references).items() <= whole.scores.items()


def test_the_bootstrap_equals_sacrebleus(monkeypatch):
    monkeypatch.setattr(significance, "_DRAWS_AT_ONCE", 7 * 41)
    references = random_lines(41)
    systems = [random_lines(41, 0.3), random_lines(41, 0.28, seed=2)]
    reports = quality.score_systems(systems, references, samples=200)
    for key, metric in {"sacrebleu": BLEU(), "chrf": CHRF(word_order=2)}.items():
        named = list(zip("ab", systems))
        _, table = PairedTest(named, {key: metric}, [references], "bs", n_samples=200)()
        _, results = table.values()
        for report, result in zip(reports, results):
            estimate = report.bootstrap[key]
            assert estimate.score == pytest.approx(result.score)
            assert estimate.margin == pytest.approx(result.ci, abs=1e-3)
            assert estimate.p_value == result.p_value


def test_significance_keeps_under_two_kilobytes_a_line(monkeypatch):
    monkeypatch.setattr(significance, "_DRAWS_AT_ONCE", 1000)
    lines = ["rain is coming soon"] * 400
    quality.score_systems([lines[:1]], lines[:1], samples=10)  # imports
    tracemalloc.start()
    quality.score_systems([lines, lines], lines, samples=100)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * len(lines)


@pytest.mark.parametrize(
    ("written", "cleaned"),
    [
        ("__ON__ loc-NORD cl-KOMMEN REGEN-PLUSPLUS __OFF__", "NORD KOMMEN REGEN"),
        ("SUEDRAUM RAUM WIE AUSSEHEN", "SUED RAUM WIE-AUSSEHEN"),
        ("TIEF B O NN IX SCH A+L", "TIEF B+O+NN IX SCH+A+L"),
        ("REGEN __EMOTION__ REGEN loc-REGEN SONNE REGEN", "REGEN SONNE REGEN"),
    ],
)
def test_phoenixs_clean_up(written, cleaned):
    assert clean_phoenix(written) == cleaned


def test_a_bare_sentence_is_not_scored_as_a_list_of_letters():
    with pytest.raises(InputError, match="lists of sentences"):
        quality.score("rain is coming", "rain is coming")
