import json
import unicodedata

import pytest

from slt_fairseq.metrics.long_form import realign
from support.commands import slt

WORDS = [("a", 500), ("b", 2000), ("c", 11_000), ("d", 11_500)]


def score(folder, words, references, *flags, name="ref.csv"):
    timed = [{"text": text, "time_ms": time_ms} for text, time_ms in words]
    (folder / "out.json").write_text(json.dumps([{"words": timed}]))
    (folder / name).write_text(references, encoding="utf-8")
    return slt("score-stream", "--hyp", folder / "out.json", "--ref", folder / name, *flags)


def test_realignment_gives_every_word_to_one_sentence():
    references = [["a", "b", "c"], ["###", "e"], ["f", "g"]]
    assert realign(["a", "b", "c", "f", "g"], references) == [range(3), range(3, 3), range(3, 5)]
    assert realign([], references) == [range(0)] * 3


def test_lag_counts_from_each_sentences_start(tmp_path):
    result = score(tmp_path, WORDS, "text,start,end\na b,0,2\nc d,10,12\n", "--json")
    scores = json.loads(result.ok())
    assert scores["wer"] == 0
    assert scores["AL"] == ((500 + 1000) / 2 + (1000 + 500) / 2) / 2


def test_the_unicode_form_does_not_move_a_cut(tmp_path):
    words = [(unicodedata.normalize("NFD", text), 900) for text in ("ä", "ö", "ü", "é")]
    result = score(tmp_path, words, "text,start,end\nä,0,1\nö ü é,1,2\n", "--json")
    assert json.loads(result.ok())["wer"] == 0


def test_without_words_there_is_no_lag(tmp_path):
    scores = json.loads(score(tmp_path, [], "text,start,end\na b,0,2\n", "--json").ok())
    assert (scores["wer"], scores["LAAL"]) == (100, None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c d,,12", "start is empty"),
        ("c d,10,", "end is empty"),
        ("c d,12,10", "must end after it starts"),
        (",10,12", "text is empty"),
    ],
)
def test_a_bad_reference_is_refused_with_its_row(tmp_path, row, cause):
    score(tmp_path, WORDS, f"text,start,end\na b,0,2\n{row}\n").refused("line 3", cause)


def test_a_spreadsheets_total_is_no_sentence(tmp_path):
    table = "text,start,end\na b,1,2\nc d,10,12\nTotal,11,14\n"
    score(tmp_path, WORDS, table).refused("line 4", "total")


def test_a_json_list_counts_frames(tmp_path):
    rows = [{"text": "a b", "start": 0, "end": 20}, {"text": "c d", "start": 100, "end": 120}]
    flags = ["--frame-ms", 100, "--json"]
    assert (
        json.loads(score(tmp_path, WORDS, json.dumps(rows), *flags, name="r.json").ok())["AL"]
        == 750
    )
    rows[1]["start"] = None
    score(tmp_path, WORDS, json.dumps(rows), *flags, name="r.json").refused("sentence 2", "numbers")
