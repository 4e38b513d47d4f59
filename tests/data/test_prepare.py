import json
import os
import shutil

import numpy as np
import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.data.prepared import PreparedFolder
from support.commands import prepare_tables

FRAMES = np.arange(40, dtype=np.float32).reshape(10, 4)


@pytest.fixture
def prepare(tmp_path):
    """Prepare a table whose second row is the one given."""
    np.save(tmp_path / "a.npy", FRAMES)
    np.save(tmp_path / "dev.npy", -FRAMES)
    (tmp_path / "dev.tsv").write_text("id\tfeatures\ttext\nd\tdev.npy\tHello Unseen\n")

    def run(row="b\ta.npy\thello again", *flags, **options):
        (tmp_path / "train.tsv").write_text(
            f"id\tfeatures\ttext\tgloss\tstart\tend\na\ta.npy\tHello\tHI\n{row}\n"
        )
        return prepare_tables(tmp_path, tmp_path / "out", *flags, **options)

    return run


def test_the_folder_holds_what_was_given_and_can_be_moved(prepare, tmp_path):
    np.save(tmp_path / "b.npy", FRAMES)
    summary = prepare("../-b/c\tb.npy\thello again\t\t0.16\t0,4", "--lowercase").ok()
    assert "50.0%" in summary
    assert "2 word tokens, 1 glosses" in summary
    folder = PreparedFolder(shutil.move(tmp_path / "out", tmp_path / "moved"))
    train = folder.split("train")
    assert [(entry.id, entry.gloss) for entry in train.entries] == [("a", "HI"), ("../-b/c", "")]
    np.testing.assert_array_equal(train.frames(1), FRAMES[2:5])
    assert not train.frames(0).flags.owndata
    assert folder.split("valid").texts == ["hello unseen"]


@pytest.mark.parametrize("name", ["b.npz", "b.pt", "windows.pt"])
def test_other_feature_files(prepare, tmp_path, name):
    np.savez_compressed(tmp_path / "b.npz", FRAMES.astype(np.float64))
    torch.save(torch.tensor(FRAMES).bfloat16(), tmp_path / "b.pt")
    torch.save([row.view(1, 4, 1) for row in torch.tensor(FRAMES)], tmp_path / "windows.pt")
    prepare(f"b\t{name}\ttext").ok()
    np.testing.assert_array_equal(PreparedFolder(tmp_path / "out").split("train").frames(1), FRAMES)


@pytest.mark.parametrize(
    ("features", "row", "message"),
    [
        (np.where(FRAMES == 13, np.nan, FRAMES), "b\tb.npy\ttext", "NaN in frame 3"),
        (FRAMES[:, :3], "b\tb.npy\ttext", "3 values a frame, but earlier clips have 4"),
        (FRAMES.T, "b\tb.npy\ttext", "transposed"),
        (FRAMES[:0], "b\tb.npy\ttext", "no frames"),
        (FRAMES[0], "b\tb.npy\ttext", "shape (4,)"),
        (np.zeros((100_001, 4), np.int8), "b\tb.npy\ttext", "limits are 100,000"),
        (np.array([{}]), "b\tb.npy\ttext", "not a whole .npy file of numbers"),
        (FRAMES, "a\tb.npy\ttext", "duplicate id 'a'"),
        (FRAMES, "b\tgone.npy\ttext", "gone.npy is missing"),
        (FRAMES, "b\tb.npy\t", "text is empty"),
        (FRAMES, "b\tb.npy\ttext\t\t0\t5", "past the end"),
        (FRAMES, "b\tb.npy\ttext\t\t3\t2", "end after it starts"),
        (FRAMES, "b\tb.npy\ttext\t\t\t2", "both start and end"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(prepare, tmp_path, features, row, message):
    np.save(tmp_path / "b.npy", features)
    prepare(row).refused("train.tsv, line 3", message, "Nothing was written")
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_the_frame_rate_has_no_default(prepare):
    prepare(frame_ms=None).refused("--frame-ms")
    prepare(frame_ms=-4).refused("--frame-ms must be above 0")


def test_only_a_prepared_folder_is_overwritten_and_only_when_asked(prepare, tmp_path):
    prepare().ok()
    prepare().refused("already exists")
    prepare("b\ta.npy\t", "--overwrite").refused("text is empty")
    assert PreparedFolder(tmp_path / "out").split("train").texts[1] == "hello again"
    prepare("b\ta.npy\tnew", "--overwrite").ok()
    assert PreparedFolder(tmp_path / "out").split("train").texts[1] == "new"
    (tmp_path / "out" / "notes.txt").touch()
    prepare("b\ta.npy\tnewer", "--overwrite").refused("notes.txt")


def test_a_partial_copy_and_a_later_format_are_refused(prepare, tmp_path):
    prepare().ok()
    out = tmp_path / "out"
    os.truncate(out / "train.f32", 64)
    with pytest.raises(InputError, match="partial copy"):
        PreparedFolder(out).split("train")
    (out / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        PreparedFolder(out)
