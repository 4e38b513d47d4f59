import json
from xml.etree import ElementTree

import pytest
import srt
import webvtt

from slt_fairseq import Translator
from slt_fairseq.corpora.subtitles import Cue, read_cues
from slt_fairseq.inference.subtitles import as_srt, as_vtt
from support import media
from support.commands import slt


def test_generated_videos_come_back_as_their_sentences(video_model):
    folder, checkpoint = video_model
    videos = [folder / f"{colour}.mp4" for colour in media.COLOURS]
    expected = [f"{colour} & <b> moves --> on" for colour in media.COLOURS]
    assert slt("translate", checkpoint, *videos, "--waitk", 1).ok().splitlines() == expected


@pytest.mark.parametrize("flags", [[], ["--waitk", 2]], ids=["offline", "streamed"])
def test_an_unreadable_file_shifts_no_line(simulslt, toy, tmp_path, flags):
    (tmp_path / "bad.npy").write_text("junk")
    first, second = (toy / "clips" / f"test-{number}.npy" for number in (0, 1))
    result = slt("translate", simulslt, first, tmp_path / "bad.npy", second, *flags)
    result.refused("bad.npy", "not a whole .npy file")
    texts = Translator.load(simulslt).translate([first, second], waitk=2 if flags else None)
    assert result.stdout.splitlines() == [texts[0], "", texts[1]]


def test_cues_start_when_their_words_were_committed(video_model, tmp_path):
    folder, checkpoint = video_model
    command = ["translate", checkpoint, folder / "red.mp4", "--waitk", 1, "--format"]
    [result] = json.loads(slt(*command, "json").ok())
    times = sorted({word["time_ms"] for word in result["words"]})
    for form in ("srt", "vtt", "eaf"):
        slt(*command, form, "--out", tmp_path).ok()
    cues = list(srt.parse((tmp_path / "red.srt").read_text()))
    assert [cue.start.total_seconds() * 1000 for cue in cues] == times and len(times) > 2
    assert " ".join(cue.content for cue in cues).replace("\u2060", "") == result["text"]
    assert (
        " ".join(cue.text for cue in webvtt.read(tmp_path / "red.vtt")) == "red & <b> moves --> on"
    )
    document = ElementTree.parse(tmp_path / "red.eaf")
    assert " ".join(value.text for value in document.iter("ANNOTATION_VALUE")) == result["text"]
    assert document.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL").endswith("/red.mp4")
    slt(*command, "srt", "--out", tmp_path).refused("already exists")


@pytest.mark.parametrize(
    "text",
    ["a < b & c --> d", "<i>x</i> {\\an8} \\N &amp;", "00:00:01,000 --> 00:00:02.000", "你好"],
)
def test_text_stays_text_in_subtitles(tmp_path, text):
    cues = [Cue(0, 1000, text), Cue(3_700_000, 3_700_001, "next")]
    for ending, write in (("srt", as_srt), ("vtt", as_vtt)):
        (path := tmp_path / f"out.{ending}").write_text(write(cues))
        assert read_cues(path) == cues
    assert [cue.content.replace("\u2060", "") for cue in srt.parse(as_srt(cues))] == [text, "next"]
    assert "<i>" not in as_srt(cues) + as_vtt(cues)
    assert "\u2060" not in as_srt([Cue(0, 1, "a < b & c --> d")])
