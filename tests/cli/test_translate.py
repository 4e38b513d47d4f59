import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import srt
import webvtt

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.files import claimed
from support import media
from support.commands import slt


@pytest.fixture
def clips(toy):
    return [toy / "clips" / f"test-{number}.npy" for number in (0, 1)]


def test_generated_videos_come_back_as_their_sentences(video_model):
    folder, checkpoint = video_model
    videos = [folder / f"{colour}.mp4" for colour in media.COLOURS]
    expected = [f"{colour} & <b> moves --> on" for colour in media.COLOURS]
    assert slt("translate", checkpoint, *videos, "--waitk", 1).ok().splitlines() == expected


@pytest.mark.parametrize("waitk", [None, 2], ids=["offline", "streamed"])
def test_an_unreadable_file_shifts_no_line(simulslt, clips, tmp_path, waitk):
    (tmp_path / "bad.npy").write_text("junk")
    flags = ["--waitk", waitk] if waitk else []
    result = slt("translate", simulslt, clips[0], tmp_path / "bad.npy", clips[1], *flags)
    result.refused("bad.npy", "not a whole .npy file")
    texts = Translator.load(simulslt).translate(clips, waitk=waitk)
    assert result.stdout.splitlines() == [texts[0], "", texts[1]]


def test_subtitles_show_sentences_and_elan_keeps_the_commit_times(video_model, tmp_path):
    folder, checkpoint = video_model
    command = ["translate", checkpoint, folder / "red.mp4", "--waitk", 1, "--out"]
    for ending in ("json", "SRT", "vtt", "eaf"):
        slt(*command, tmp_path / f"red.{ending}").ok()
    [result] = json.loads((tmp_path / "red.json").read_text())
    [cue] = srt.parse((tmp_path / "red.SRT").read_text())
    assert cue.content.replace("\u2060", "") == result["text"]
    assert [cue.text for cue in webvtt.read(tmp_path / "red.vtt")] == ["red & <b> moves --> on"]

    document = ElementTree.parse(tmp_path / "red.eaf")
    slots = {
        slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")
    }
    annotations = document.iter("ALIGNABLE_ANNOTATION")
    starts = [int(slots[annotation.get("TIME_SLOT_REF1")]) for annotation in annotations]
    assert starts == sorted({word["time_ms"] for word in result["words"]})
    assert len(starts) > 2
    assert " ".join(value.text for value in document.iter("ANNOTATION_VALUE")) == result["text"]
    assert document.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL").endswith("/red.mp4")


@pytest.mark.parametrize(("flags", "ending"), [([], "txt"), (["--format", "srt"], "srt")])
def test_a_final_slash_names_a_folder(gaslt, clips, tmp_path, flags, ending):
    command = ["translate", gaslt, clips[0], "--out", f"{tmp_path}/subs/", *flags]
    slt(*command).ok()
    [written] = (tmp_path / "subs").iterdir()
    assert written.name == f"test-0.{ending}"
    assert Translator.load(gaslt).translate(clips[:1])[0] in " ".join(written.read_text().split())
    slt(*command).refused("already exists")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "x.srt"], "give a folder"),
        (["--format", "vtt"], "give a folder"),
        (["--out", "x.srt", "--format", "json"], "does not fit the ending"),
        (["--nbest", 2], "--format json"),
        (["--out", ""], "is empty"),
        (["--live"], "simultaneous model"),
        (["--glosses"], "no gloss head"),
    ],
)
def test_what_cannot_be_written_is_refused(gaslt, clips, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    slt("translate", gaslt, *clips, *flags).refused(message)
    assert not list(tmp_path.iterdir())


def test_inputs_with_one_name_are_refused(gaslt, clips, tmp_path):
    namesake = shutil.copy(clips[1], tmp_path / clips[0].name)
    slt("translate", gaslt, clips[0], namesake, "--out", tmp_path).refused("both become")


@pytest.mark.parametrize(
    ("name", "good"), [("x.txt", 0), ("x.txt", 1), ("x.json", 1), ("x.srt", 0)]
)
def test_a_mistyped_input_replaces_nothing(gaslt, clips, tmp_path, name, good):
    out = tmp_path / name
    out.write_text("good work")
    result = slt("translate", gaslt, *clips[:good], "typo.npy", "--out", out, "--overwrite")
    result.refused("typo.npy")
    assert "left as it was" in result.output
    assert out.read_text() == "good work"


def test_no_input_and_no_checkpoint_can_be_the_output(gaslt, clips, tmp_path):
    model = shutil.copy(gaslt, tmp_path / "model.pt")
    clip = shutil.copy(clips[0], tmp_path / "clip.npy")
    (tmp_path / "clip.txt").symlink_to(model)
    for out in (model, clip, tmp_path / "clip.txt", tmp_path):
        result = slt("translate", f"{gaslt}:{model}", clip, "--out", out, "--overwrite")
        result.refused("is an input too")
    assert model.read_bytes() == gaslt.read_bytes()
    assert clip.read_bytes() == clips[0].read_bytes()


def test_a_pipe_stays_a_pipe(gaslt, clips, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    slt("translate", gaslt, *clips, "--out", pipe, "--overwrite").ok()
    lines = os.read(reader, 10_000).decode().splitlines()
    os.close(reader)
    assert lines == Translator.load(gaslt).translate(clips)
    assert pipe.is_fifo()


def test_an_output_that_another_command_holds_is_refused(gaslt, clips, tmp_path):
    command = ["translate", gaslt, *clips, "--out", tmp_path / "x.txt"]
    with claimed(tmp_path / "x.txt"), ThreadPoolExecutor() as other:
        other.submit(slt, *command).result().refused("another command")


def test_live_streams_by_the_policy_in_the_checkpoint(simulslt, clips, tmp_path):
    slt("translate", simulslt, *clips, "--live").refused("slt tune")
    checkpoint = Checkpoint(simulslt)
    tuned = tmp_path / "tuned.pt"
    checkpoint.save(tuned, replace(checkpoint.spec, policy="waitk:2"))
    command = ["translate", tuned, *clips, "--format", "json"]
    assert slt(*command, "--live").ok() == slt(*command, "--waitk", 2).ok() != slt(*command).ok()
    slt(*command, "--live", "--waitk", 1).refused("only one")


def test_json_lists_alternatives_and_confidences(gaslt, clips):
    output = slt("translate", gaslt, clips[0], "--nbest", 7, "--format", "json").ok()
    [result] = json.loads(output)
    [sentence] = result["sentences"]
    texts = [option["text"] for option in sentence["alternatives"]]
    scores = [option["score"] for option in sentence["alternatives"]]
    assert texts[0] == result["text"]
    assert len(set(texts)) == 7
    assert scores == sorted(scores, reverse=True)
    assert (
        result["confidence"] == sentence["confidence"] > sentence["alternatives"][2]["confidence"]
    )


def test_a_recogniser_writes_the_toy_corpus_glosses(simulslt, toy):
    rows = [line.split("\t") for line in (toy / "test.tsv").read_text().splitlines()]
    clips = [toy / row[rows[0].index("features")] for row in rows[1:]]
    references = [row[rows[0].index("gloss")] for row in rows[1:]]
    found = slt("translate", simulslt, *clips, "--glosses").ok().splitlines()
    assert sum(map(str.__eq__, found, references)) >= 13
