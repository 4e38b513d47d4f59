import pytest

from slt_fairseq import InputError
from slt_fairseq.corpora.subtitles import Cue, read_cues
from support.corpora import cuts

ROLLING = """WEBVTT
Kind: captions

00:00:00.500 --> 00:00:02.490 align:start position:0%
\x20
rain<00:00:01.000><c> is</c><00:00:01.500><c> coming</c><00:00:02.000><c> soon</c>

00:00:02.490 --> 00:00:02.500 align:start position:0%
rain is coming soon
\x20

00:00:02.500 --> 00:00:04.490 align:start position:0%
rain is coming soon
bring<00:00:03.000><c> coats</c>

00:00:04.490 --> 00:00:04.500 align:start position:0%
bring coats
\x20

00:00:04.500 --> 00:00:06.000 align:start position:0%
bring coats
and<00:00:05.000><c> boots</c>
"""


def srt(*cues):
    return "\n".join(
        f"{number}\n00:00:{start} --> 00:00:{end}\n{text}\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "talk.en.srt",
            "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>a < b</i>\r\n& c\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:03,500\r\nCall\r\n112\r\n",
        ),
        (
            "talk.pt-BR.VTT",
            "WEBVTT\n\nintro\n00:01.000 --> 00:02.000 line:0\n<v Ann>a &lt; b\n&amp; c\n\n"
            "empty\n00:02.000 --> 00:02.500\n\nNOTE x\n\nend\n00:03.000 --> 00:03.500\nCall\n112\n",
        ),
    ],
)
def test_the_text_is_as_written(lab, name, content):
    lab.record("talk")
    split = lab.split(lab.write(name, content))
    assert split.texts == ["a < b & c", "Call 112"]
    assert cuts(split) == [(10, 19), (30, 34)]


def test_a_year_on_its_own_line_is_not_the_next_cues_number(lab):
    content = "WEBVTT\n\n00:01.000 --> 00:02.000\nIt fell in\n1989\n\n00:03.000 --> 00:04.000\nend"
    assert [cue.text for cue in read_cues(lab.write("a.vtt", content))] == [
        "It fell in 1989",
        "end",
    ]


def test_rolling_captions_give_each_line_once(lab):
    assert read_cues(lab.write("a.vtt", ROLLING)) == [
        Cue(500, 2490, "rain is coming soon"),
        Cue(2500, 4490, "bring coats"),
        Cue(4500, 6000, "and boots"),
    ]


def test_rolling_captions_that_were_converted_to_srt(lab):
    content = srt(
        ("01,000", "01,990", "no"),
        ("01,990", "02,000", "no"),
        ("02,000", "03,000", "no\nno"),
        ("03,000", "04,000", "no\nway"),
    )
    assert [cue.text for cue in read_cues(lab.write("a.srt", content))] == ["no", "no", "way"]


def test_a_sentence_that_is_said_twice_is_kept_twice(lab):
    content = srt(("01,000", "02,000", "Go."), ("02,000", "03,000", "Go."))
    assert [cue.text for cue in read_cues(lab.write("a.srt", content))] == ["Go.", "Go."]


def test_word_times_are_not_cues(lab):
    content = "WEBVTT\n\n00:00.500 --> 00:02.500\nrain<00:00:01.000><c> is</c><00:01.500> coming"
    assert read_cues(lab.write("a.vtt", content)) == [Cue(500, 2500, "rain is coming")]


def test_a_cue_that_is_never_shown_is_left_out_and_reported(lab):
    lab.record("a")
    content = srt(("01,000", "02,000", "open"), ("02,500", "02,500", "now"))
    assert lab.split(lab.write("a.srt", content)).texts == ["open"]
    assert "a.srt, cue 2: 'now' is shown for no time" in lab.notices


def test_the_bad_cues_of_all_files_are_listed_in_one_run(lab):
    lab.record("a", "b", "c")
    good = ("01,000", "02,000", "good")
    files = [
        lab.write("a.srt", srt(good, ("04,000", "03,000", "backwards"))),
        lab.write("b.srt", srt(good, ("03,000", "04,000", "joined"), ("x", "y", "untimed"))),
        lab.write("c.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\ngood\n\na stray line\n"),
    ]
    with pytest.raises(InputError) as refusal:
        lab.split(files)
    for place in ("a.srt, cue 2", "b.srt, cue 2", "c.vtt, line 6", "--skip-bad"):
        assert place in str(refusal.value)
    assert lab.split(files, skip_bad=True).texts == ["good"] * 3


def test_sounds_and_reading_aids_are_not_translations(lab):
    lab.record("talk")
    texts = ["[Music]", "♪ ♪", "[laughs] yes", "<ruby>雨<rt>あめ</rt></ruby>"]
    cues = [(f"0{second},000", f"0{second},900", text) for second, text in enumerate(texts)]
    assert lab.split(lab.write("talk.srt", srt(*cues))).texts == ["[laughs] yes", "雨"]
    assert "cue 1: '[Music]' only describes a sound" in lab.notices


def test_two_languages_for_one_recording_are_reported(lab):
    lab.record("talk")
    files = [
        lab.write(f"talk.{code}.srt", srt(("01,000", "02,000", code))) for code in ("de", "en")
    ]
    assert lab.split(files).texts == ["de", "en"]
    assert "talk.en.srt label one recording" in lab.notices
