import json

import numpy as np
import pytest

from slt_fairseq import InputError, Translator
from slt_fairseq.common.keypoints import PointLayout, holistic, openpose, wholebody
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.frames import checked_frames
from slt_fairseq.features.point_shapes import named_layout
from support.commands import SIMULSLT, prepare_tables, slt, train


@pytest.mark.parametrize(
    ("layout", "points", "left_wrist"),
    [(holistic(), 543, 501), (openpose(), 137, 95), (wholebody(), 133, 91)],
)
def test_known_layouts_name_their_parts_and_survive_json(layout, points, left_wrist):
    assert layout.points == points
    assert layout.parts["left_hand"][0] == left_wrist
    assert layout.parts["right_hand"][-1] == points - 1
    assert PointLayout.from_plain(json.loads(json.dumps(layout.to_plain()))) == layout


def write_tables(folder, recording):
    np.save(folder / "talk.npy", recording)
    for split, seconds in (("train", (0, 1, 2)), ("dev", (3,))):
        rows = [f"c{start}\ttalk.npy\t{start}\t{start + 1}\tword {start}" for start in seconds]
        (folder / f"{split}.tsv").write_text("\n".join(["id\tfeatures\tstart\tend\ttext", *rows]))


def test_spans_of_a_point_array_keep_their_layout_and_their_missing_points(tmp_path):
    recording = np.random.default_rng(0).random((40, 5, 2), np.float32)
    recording[12:15, 3] = np.nan
    write_tables(tmp_path, recording)
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=100).ok()
    folder = PreparedFolder(tmp_path / "data")
    assert folder.description.features.points == PointLayout("unknown", 5, 2)
    np.testing.assert_array_equal(folder.split("train").frames(1), recording[10:20].reshape(10, 10))
    assert json.loads((folder.path / "config.json").read_text())["format_version"] == 2


def test_a_model_of_points_takes_them_in_either_shape(tmp_path):
    recording = np.random.default_rng(0).random((40, 5, 2), np.float32)
    write_tables(tmp_path, recording)
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=100).ok()
    train(tmp_path / "data", tmp_path / "model", *SIMULSLT, "--waitk", 1, "--max-update", 1).ok()
    checkpoint = tmp_path / "model" / "checkpoint_last.pt"
    translator = Translator.load(checkpoint)
    assert translator.spec.sizes.points == PointLayout("unknown", 5, 2)

    shaped, flat = translator.translate([recording, recording.reshape(40, 10)])
    assert shaped == flat
    assert slt("translate", checkpoint, tmp_path / "talk.npy").ok() == f"{flat}\n"
    stream = translator.stream(waitk=1)
    words = [word for frame in recording for word in stream.push(frame)] + stream.finish()
    assert words == translator.stream(waitk=1).replay(recording.reshape(40, 10))
    with pytest.raises(InputError, match="4 key points of 3 coordinates"):
        translator.translate([np.ones((9, 4, 3))])


@pytest.mark.parametrize(
    ("layout", "scores", "is_flat"),
    [
        (holistic(), False, False),
        (holistic(), False, True),
        (openpose(), False, False),
        (openpose(), True, True),
        (wholebody(), True, False),
    ],
)
def test_zeros_and_low_scores_mark_missing_points(tmp_path, layout, scores, is_flat):
    expected = np.random.default_rng(0).uniform(1, 99, (40, layout.points, layout.dims))
    expected[2:7, layout.parts["left_hand"]] = np.nan
    if layout.name != "holistic":
        expected[8, 3] = np.nan
    recording = np.nan_to_num(expected)
    if scores:
        recording = np.dstack([recording, np.where(np.isnan(expected[..., 0]), 0, 0.9)])
    write_tables(tmp_path, recording.reshape(40, -1) if is_flat else recording)
    named = [] if layout.name == "wholebody" else ["--key-points", layout.name]
    output = prepare_tables(tmp_path, tmp_path / "data", *named, frame_ms=100).ok()
    assert "the left hand in 87.5%" in output
    assert ("taken as a score" in output) == scores
    folder = PreparedFolder(tmp_path / "data")
    features = folder.description.features
    assert features.points == layout
    expected = expected.reshape(40, -1).astype(np.float32)
    np.testing.assert_array_equal(folder.split("train").frames(0), expected[:10])
    streamed = [features.checked(frame, "a frame", chunk=True) for frame in recording]
    np.testing.assert_array_equal(np.concatenate(streamed), expected)


def test_an_origin_and_depth_are_kept():
    centred = np.random.default_rng(0).normal(size=(4, 137, 3)).astype(np.float32)
    centred[:, 1] = 0
    layout = named_layout("openpose", centred, "clip")
    frames = checked_frames(centred, "clip", points=layout)
    np.testing.assert_array_equal(frames, centred.reshape(4, -1))
