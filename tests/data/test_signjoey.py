import gzip
import io
import os
import pickle
import tracemalloc

import numpy as np
import pytest
import torch

from slt_fairseq import InputError
from support.commands import SHARED, needs_shared
from support.corpora import ids

FRAMES = np.arange(8000, dtype=np.float32).reshape(100, 80)


def write(lab, name, signs, text="a b .", protocol=None):
    rows = [
        {"name": clip, "signer": "S1", "gloss": "A B", "text": text, "sign": sign}
        for clip, sign in signs.items()
    ]
    lab.path(name).write_bytes(gzip.compress(pickle.dumps(rows, protocol), compresslevel=1))
    return lab.path(name)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("convert", [torch.tensor, np.array, np.asfortranarray])
def test_tensors_and_arrays_of_any_size_and_protocol(lab, convert, protocol):
    signs = {"long": convert(FRAMES), "short": convert(FRAMES[:1] + 1)}
    split = lab.split(write(lab, "clips", signs, protocol=protocol), "signjoey")
    np.testing.assert_array_equal(split.frames(0), FRAMES)
    np.testing.assert_array_equal(split.frames(1), FRAMES[:1] + 1)


def test_files_of_the_same_clips_are_joined_frame_by_frame(lab):
    first = write(lab, "hands", {"x": FRAMES, "y": FRAMES[:9]})
    second = write(lab, "face", {"y": -FRAMES[:9, :2], "x": -FRAMES[:, :2]})
    split = lab.split([first, second], "signjoey")
    assert ids(split) == ["x", "y"]
    np.testing.assert_array_equal(split.frames(1), np.hstack([FRAMES[:9], -FRAMES[:9, :2]]))
    assert "joined frame by frame" in lab.notices


def test_files_of_other_clips_follow_each_other(lab):
    files = [write(lab, "one", {"x": FRAMES}), write(lab, "two", {"y": -FRAMES})]
    split = lab.split(files, "signjoey")
    assert (ids(split), split.width) == (["x", "y"], 80)


@pytest.mark.parametrize(
    ("signs", "text", "message"),
    [
        ({"x": FRAMES, "y": FRAMES[:9]}, "a b .", "y has 100 frames, but 9 in .*face, clip 2"),
        ({"x": FRAMES}, "a b .", "y is in only 1 of 2 files"),
        ({"x": FRAMES, "y": FRAMES}, "other", "x has another text"),
    ],
)
def test_files_that_do_not_fit_together(lab, signs, text, message):
    files = [write(lab, "hands", {"x": FRAMES, "y": FRAMES}), write(lab, "face", signs, text)]
    with pytest.raises(InputError, match=message):
        lab.split(files, "signjoey")


@pytest.mark.parametrize("convert", [torch.tensor, np.array])
def test_a_file_is_not_held_in_memory(lab, convert):
    signs = {f"clip {number}": convert(FRAMES + number) for number in range(200)}
    file = write(lab, "clips", signs)
    dev = write(lab, "dev", {"dev": convert(-FRAMES)})
    lab.prepare("signjoey", train=dev, dev=dev, allow_leaks=True)  # imports are not counted
    tracemalloc.start()
    lab.prepare("signjoey", train=file, dev=dev)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * FRAMES.nbytes / 3


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("where", ["pickle", "inside a tensor", "pt file"])
def test_opening_a_file_runs_no_code(lab, where):
    payload = Calls(os.system, (f"touch {lab.path('ran')}",))
    saved = io.BytesIO()
    torch.save(payload, saved)
    if where == "inside a tensor":
        payload = Calls(torch.storage._load_from_bytes, (saved.getvalue(),))
    arguments = (write(lab, "clips", {"x": payload}), "signjoey")
    if where == "pt file":
        lab.path("b.pt").write_bytes(saved.getvalue())
        arguments = (lab.table("t.tsv", "features|text", "b.pt|hi"), "table")
    with pytest.raises(InputError, match="could run code"):
        lab.split(*arguments)
    assert not lab.path("ran").exists()


def test_a_file_that_was_cut_short(lab):
    file = write(lab, "clips", {"x": FRAMES})
    os.truncate(file, file.stat().st_size // 2)
    with pytest.raises(InputError, match="not a whole pickle"):
        lab.split(file, "signjoey")


@pytest.mark.parametrize(
    ("sign", "message"),
    [(None, "empty"), (torch.empty(0), "empty"), (torch.zeros(1, 1), "placeholder")],
)
def test_files_of_labels_alone_serve_only_as_a_source_of_glosses(lab, sign, message):
    file = write(lab, "clips", {"x": sign})
    with pytest.raises(InputError, match=f"clips, clip 1: .*{message}"):
        lab.split(file, "signjoey")
    assert len(lab.split(file, "signjoey", source="gloss").frames(0)) == 2


@needs_shared
def test_the_glosses_of_csl_daily(lab):
    split = lab.split(SHARED / "csl_daily" / "csl-daily.dev", "signjoey", source="gloss")
    assert (len(split), split.texts[0], len(split.frames(0))) == (1077, "他今年四岁。", 4)
