import unicodedata
from itertools import pairwise

import pytest
import srt
from hypothesis import given, settings
from hypothesis import strategies as st

from slt_fairseq.corpora.subtitles import Cue, read_cues
from slt_fairseq.decoding.beam import Hypothesis
from slt_fairseq.inference.cues import readable_cues
from slt_fairseq.inference.formats import as_srt, as_vtt
from slt_fairseq.inference.line_breaks import cut_into_subtitles
from slt_fairseq.inference.results import Alternative, Sentence

SCRIPTS = ["abcdefgü.,", "天气很好，。「」a1", "ฝนตกหนักเมื่อ", "한국어.", "a\u0301\u0302"]


def sentence(text, start_ms, end_ms):
    return Sentence(start_ms, end_ms, [Alternative(text, Hypothesis([], [], 0.0))])


@st.composite
def recordings(draw):
    letters = draw(st.sampled_from(SCRIPTS))
    words = st.text(letters, min_size=1, max_size=draw(st.sampled_from([3, 12, 130])))
    sentences = []
    now = 0
    for text in draw(st.lists(st.lists(words, max_size=30), max_size=6)):
        start = now + draw(st.sampled_from([0, 40, 3000]))
        now = start + draw(st.sampled_from([40, 700, 9000]))
        sentences.append(sentence(" ".join(text), start, now))
    return sentences


@settings(max_examples=80)
@given(recordings())
def test_subtitles_keep_the_broadcasters_rules_and_every_letter(sentences):
    cues = readable_cues(sentences)
    for cue in cues:
        lines = cue.text.split("\n")
        assert len(lines) <= 2
        assert all(0 < len(line) <= 42 for line in lines)
        assert cue.end_ms - cue.start_ms >= 1000
    assert all(first.end_ms <= second.start_ms for first, second in pairwise(cues))
    shown = "".join(cue.text for cue in cues)
    signed = "".join(one.text for one in sentences)
    assert "".join(shown.split()) == "".join(signed.split())


def test_a_sentence_is_shown_while_it_is_signed():
    text = "rain is coming from the west tonight , and it will reach the coast by the morning"
    cues = readable_cues([sentence("hello", 500, 2500), sentence(f"{text} {text}", 4000, 12000)])
    times = [(cue.start_ms, cue.end_ms) for cue in cues]
    assert times[0] == (500, 2500)
    assert times[1][0] == 4000
    assert times[-1][1] >= 12000


def test_quick_sentences_share_a_subtitle_and_do_not_fall_behind():
    cues = readable_cues([sentence("yes .", start, start + 400) for start in range(0, 40_000, 400)])
    assert cues[-1].start_ms < 40_000
    assert sum(cue.text.count("yes") for cue in cues) == 100


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "it stays dry tonight , but showers arrive tomorrow",
            ["it stays dry tonight ,", "but showers arrive tomorrow"],
        ),
        (
            "heavy showers reach the northern mountain valleys",
            ["heavy showers reach", "the northern mountain valleys"],
        ),
        (
            "今天晚上北方会下大雨，明天早上南方的天气会变得很好。",
            ["今天晚上北方会下大雨，", "明天早上南方的天气会变得很好。"],
        ),
    ],
)
def test_lines_break_where_a_reader_expects(text, lines):
    assert cut_into_subtitles(text) == [lines]


@pytest.mark.parametrize("text", ["เมื่อวานฝนตกหนักที่เชียงใหม่" * 9, "很好。" * 50, "sunny . " * 40])
def test_no_line_starts_with_an_accent_or_a_full_stop(text):
    lines = [line for subtitle in cut_into_subtitles(text) for line in subtitle]
    assert len(lines) > 4
    assert not any(unicodedata.category(line[0]) in ("Mn", "Po") for line in lines)


@pytest.mark.parametrize(
    "text",
    ["a < b & c --> d", "<i>x</i> {\\an8} \\N &amp;", "00:00:01,000 --> 00:00:02.000", "你好"],
)
def test_text_stays_text_in_subtitles(tmp_path, text):
    cues = [Cue(0, 1000, text), Cue(3_700_000, 3_700_001, "next")]
    for ending, write in (("srt", as_srt), ("vtt", as_vtt)):
        path = tmp_path / f"out.{ending}"
        path.write_text(write(cues))
        assert read_cues(path) == cues
    contents = [cue.content.replace("\u2060", "") for cue in srt.parse(as_srt(cues))]
    assert contents == [text, "next"]
    assert "<i>" not in as_srt(cues) + as_vtt(cues)
    assert "\u2060" not in as_srt([Cue(0, 1, "a < b & c --> d")])
