"""Ready-made features and key points, in the forms that people have them."""

import pickle

import numpy as np
import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.common.keypoints import PointLayout, holistic, wholebody
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.corpus import CorpusSettings
from slt_fairseq.features.sources import FeatureSource, base
from support.commands import prepare_tables
from support.recordings import reader_for


def points_with_a_gap(count=5, dims=3):
    points = np.random.default_rng(0).random((6, count, dims), np.float32)
    points[2:4, 1:4] = np.nan
    return points


def saved(path, content):
    if path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".npz":
        np.savez(path, **content)
    elif path.suffix == ".pt":
        torch.save(content, path)
    else:
        path.write_bytes(pickle.dumps(content))
    return path


def assert_reads_as(path, expected, layout, **settings):
    reader = reader_for(path, frame_ms=40, **settings)
    np.testing.assert_array_equal(reader.read(path), expected.reshape(len(expected), -1))
    assert reader.features.points == layout
    return reader


@pytest.mark.parametrize(
    ("name", "arrange"),
    [
        ("shaped.npy", lambda points: points),
        ("flat.npy", lambda points: points.reshape(6, -1)),
        ("batch.npy", lambda points: points[None]),
        ("flat_batch.npy", lambda points: points.reshape(1, 6, -1)),
        ("person.npy", lambda points: points[:, None]),
        ("one.npz", lambda points: {"landmarks": points}),
        ("tensor.pt", torch.from_numpy),
        ("array.pkl", lambda points: points),
        ("list.pkl", list),
    ],
)
def test_key_points_are_known_in_any_arrangement(tmp_path, name, arrange):
    points = points_with_a_gap()
    assert_reads_as(saved(tmp_path / name, arrange(points)), points, PointLayout("unknown", 5, 3))


@pytest.mark.parametrize("shape", [(15,), (1, 15), (5, 3)])
def test_a_folder_may_hold_a_file_a_frame(tmp_path, shape):
    frames = np.random.default_rng(0).random((12, 15), np.float32)
    for number, frame in enumerate(frames):
        np.save(tmp_path / f"{number}.npy", frame.reshape(shape))
    layout = PointLayout("unknown", 5, 3) if shape == (5, 3) else None
    assert_reads_as(tmp_path, frames, layout)
    (tmp_path / "7.npy").unlink()
    frames[7] = np.nan if layout else frames[6]
    assert "frames are missing" in assert_reads_as(tmp_path, frames, layout).remarks()[0]


def test_a_folder_of_whole_clips_is_not_one_clip(tmp_path):
    for number in range(2):
        np.save(tmp_path / f"{number}.npy", np.ones((4, 8)))
    with pytest.raises(InputError, match="each be one frame"):
        assert_reads_as(tmp_path, None, None)


@pytest.mark.parametrize("form", ["uni-sign", "mmpose", "npz"])
def test_points_with_low_scores_are_missing(tmp_path, form):
    expected = points_with_a_gap(133, 2)
    keypoints = np.nan_to_num(expected, nan=0.5)[:, None]
    scores = np.where(np.isnan(expected[:, None, :, 0]), 0.1, 0.9)
    if form == "mmpose":
        frames = [{"keypoints": k, "keypoint_scores": s} for k, s in zip(keypoints, scores)]
        path = saved(tmp_path / "clip.pkl", frames)
    else:
        name = "clip.npz" if form == "npz" else "clip.pkl"
        path = saved(tmp_path / name, {"keypoints": list(keypoints), "scores": list(scores)})
    assert_reads_as(path, expected, wholebody())


def test_one_person_of_a_pickle_is_followed(tmp_path):
    signer = np.random.default_rng(0).random((4, 133, 2), np.float32)
    other = signer + 5
    keypoints = [[signer[0]], [other[1], signer[1]], [], [other[3], signer[3]]]
    signer[2] = np.nan
    path = tmp_path / "clip.pkl"
    saved(path, {"keypoints": [np.nan_to_num(np.array(frame)) for frame in keypoints]})
    assert "2 people" in assert_reads_as(path, signer, wholebody()).remarks()[0]


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("1,2,3,4\n5,6.5,,\n", PointLayout("unknown", 2, 2)),
        ("\ufeffnose_x;nose_y;X1;Y1\r\n1;2;3;4\r\n\r\n5;6,5;;\r\n", PointLayout("unknown", 2, 2)),
    ],
)
def test_a_csv_has_a_row_a_frame(tmp_path, text, layout):
    (tmp_path / "clip.csv").write_bytes(text.encode())
    assert_reads_as(
        tmp_path / "clip.csv", np.array([[1, 2, 3, 4], [5, 6.5, np.nan, np.nan]]), layout
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x0,y0\n0,1,2\n", "the column 'frame'"),
        ("x0,x1,y0,y1\n0,1,2,3\n", "one point after another"),
        ("1,2\n3\n", "line 2 is not 2 numbers"),
    ],
)
def test_a_csv_with_anything_else_is_refused(tmp_path, text, message):
    (tmp_path / "clip.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        assert_reads_as(tmp_path / "clip.csv", None, None)


def test_flat_rows_whose_gaps_fit_two_readings_need_a_word(tmp_path):
    points = np.ones((3, 6, 3), np.float32)
    points[1, :2] = np.nan
    path = saved(tmp_path / "flat.npy", points.reshape(3, 18))
    with pytest.raises(InputError, match="--key-points xy or --key-points xyz"):
        assert_reads_as(path, points, None)
    assert_reads_as(path, points, PointLayout("unknown", 6, 3), key_points="xyz")
    with pytest.raises(InputError, match="--key-points holistic does not fit"):
        assert_reads_as(path, points, None, key_points="holistic")
    named = points_with_a_gap(543)
    assert_reads_as(saved(path, named), named, holistic(), key_points="holistic")


def test_damaged_features_are_not_taken_for_missing_points(tmp_path):
    for damage in (np.s_[2], np.s_[2, 5]):
        features = np.ones((4, 16))
        features[damage] = np.nan
        with pytest.raises(InputError, match="NaN in frame 2"):
            assert_reads_as(saved(tmp_path / "clip.npy", features), features, None)


def test_a_late_clip_can_show_that_flat_rows_are_key_points(tmp_path):
    rows = []
    for number in range(8):
        points = points_with_a_gap() + number
        np.save(tmp_path / f"{number}.npy", (points if number == 7 else points[:2]).reshape(-1, 15))
        rows.append(f"c{number}\t{number}.npy\tword {number}")
    for split, chosen in (("train", rows[:7]), ("dev", rows[7:])):
        (tmp_path / f"{split}.tsv").write_text("\n".join(["id\tfeatures\ttext", *chosen]))
    assert "taken as 5 key points" in prepare_tables(tmp_path, tmp_path / "data").output
    assert PreparedFolder(tmp_path / "data").description.features.points.dims == 3


@pytest.mark.parametrize(
    ("timing", "hint"),
    [
        ({"frame_ms": 0.04}, "looks like seconds. Did you mean 40"),
        ({"frame_ms": 40, "lag_ms": 0.24}, "Did you mean 240"),
        ({"frame_ms": 40_000}, "40 seconds a frame"),
    ],
)
def test_times_in_another_unit_are_refused(timing, hint):
    with pytest.raises(InputError, match=hint):
        CorpusSettings(**timing)


def test_an_extension_adds_a_kind_of_file(tmp_path, monkeypatch):
    class Text(FeatureSource):
        endings = (".txt",)

        def array(self):
            return np.loadtxt(self.path)

    monkeypatch.setitem(base.SOURCES, "text", Text)
    (tmp_path / "clip.txt").write_text("1 2\n3 4\n")
    assert_reads_as(tmp_path / "clip.txt", np.array([[1, 2], [3, 4]]), None)
