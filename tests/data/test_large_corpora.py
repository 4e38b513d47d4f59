"""Going on after a kill, float16, and reading in bounded memory."""

import json
import os
import pickle
import signal
import sys

import numpy as np
import psutil
import pytest

from slt_fairseq import InputError
from slt_fairseq.common.files import claimed
from slt_fairseq.data import prepared
from slt_fairseq.data.clip_frames import SigningFrames
from support.commands import run
from support.corpora import cuts

KILL_AT_THE_FIFTH_CLIP = """
import os, signal
from slt_fairseq.data.clip_frames import SigningFrames
read = SigningFrames.read
def read_or_die(self, clip):
    if clip.id == "c4":
        os.kill(os.getpid(), signal.SIGKILL)
    return read(self, clip)
SigningFrames.read = read_or_die
"""


@pytest.fixture
def tables(lab):
    names = [f"c{number}" for number in range(7)]
    lab.record(*names)
    rows = [f"{name}|{name}.npy|word {name}" for name in names]
    return {
        "train": lab.table("train.tsv", "id|features|text", *rows[:6]),
        "dev": lab.table("dev.tsv", "id|features|text", rows[6]),
    }


@pytest.fixture
def reads(monkeypatch):
    """The ids of the clips that are read. Ctrl-C comes at one that is in `reads.stops`."""

    class Reads(list):
        stops = ()

    found = Reads()
    read = SigningFrames.read

    def recording(self, clip):
        if clip.id in found.stops:
            raise KeyboardInterrupt
        found.append(clip.id)
        return read(self, clip)

    monkeypatch.setattr(SigningFrames, "read", recording)
    return found


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(lab, tables, reads, **options):
    reads.stops = ["c4"]
    with pytest.raises(KeyboardInterrupt):
        lab.prepare(**tables, **options)
    reads.stops = ()
    reads.clear()


def test_a_killed_run_goes_on_and_gives_the_same_folder(lab, tables, reads):
    flags = ["--train", tables["train"], "--dev", tables["dev"], "--frame-ms", 100]
    flags += ["--teacher", "none", "--out", lab.out]
    killed = run("slt", "prepare", "table", *flags, prelude=KILL_AT_THE_FIFTH_CLIP)
    assert killed.status == -signal.SIGKILL
    assert not lab.out.exists()
    with (next(lab.folder.glob(".out.unfinished/*/*/train.f32"))).open("ab") as file:
        file.write(b"half a clip")
    resumed = contents(lab.prepare(**tables).path)
    assert reads == ["c4", "c5", "c6"]
    assert contents(lab.prepare(**tables).path) == resumed
    assert not list(lab.folder.glob(".*"))


def test_a_clip_that_changed_meanwhile_is_read_again(lab, tables, reads):
    interrupt(lab, tables, reads)
    lab.record("c2", frames=50)
    train = lab.prepare(**tables).split("train")
    assert reads == ["c2", "c3", "c4", "c5", "c6"]
    assert cuts(train)[1:4] == [(0, 99), (0, 49), (0, 99)]


def test_what_a_kept_clip_taught_the_reader_is_not_forgotten(lab, tables, reads):
    for number in range(7):
        frames = np.random.default_rng(number).random((9, 84))
        if number == 2:
            frames[4, :2] = np.nan
        np.save(lab.path(f"c{number}.npy"), frames)
    interrupt(lab, tables, reads)
    assert lab.prepare(**tables).description.features.points.points == 42
    assert reads == ["c2", "c4", "c5", "c6"]


def test_other_settings_leave_nothing_of_the_earlier_run(lab, tables, reads):
    interrupt(lab, tables, reads)
    resumed = contents(lab.prepare(**tables, frame_ms=40).path)
    assert reads[0] == "c0"
    assert contents(lab.prepare(**tables, frame_ms=40).path) == resumed


def test_a_folder_has_one_writer(lab, tables):
    flags = ["--train", tables["train"], "--dev", tables["dev"], "--frame-ms", 100]
    with claimed(lab.out):
        result = run("slt", "prepare", "table", *flags, "--teacher", "none", "--out", lab.out)
    result.refused("another command is writing")


def test_float16_takes_half_the_space_and_is_read_as_float32(lab):
    frames = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    np.save(lab.path("a.npy"), frames)
    table = lab.table("t.tsv", "features|text|start|end", "a.npy|hi|1|9")
    split = pickle.loads(pickle.dumps(lab.split(table, store="float16")))
    assert (lab.out / "train.f16").stat().st_size == frames[10:90].nbytes / 2
    assert split.frames(0).dtype == np.float32
    np.testing.assert_array_equal(split.frames(0), frames[10:90].astype(np.float16))
    gap = split.piece_frames(split.passages[0].pieces[0])
    np.testing.assert_array_equal(gap, frames[:10].astype(np.float16))
    assert json.loads((lab.out / "config.json").read_text())["format_version"] == 2
    np.save(lab.path("a.npy"), frames * 1e6)
    with pytest.raises(InputError, match=r"line 2: .* float16 holds none above 65504"):
        lab.split(table, store="float16")


@pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's count of mapped pages")
def test_reading_a_whole_split_leaves_little_of_it_in_memory(lab):
    entries = [{"id": str(number), "frames": 256, "text": "hi"} for number in range(256)]
    lab.write("train.jsonl", "".join(json.dumps(entry) + "\n" for entry in entries))
    os.truncate(lab.write("train.f32", ""), 256 * 2**20)
    split = prepared.Split(lab.folder, "train", width=1024)
    before = psutil.Process().memory_info().rss
    assert sum(split.frames(index).max() for index in range(len(split))) == 0
    assert psutil.Process().memory_info().rss - before < 64 * 2**20
