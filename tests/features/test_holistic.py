import subprocess
import sys

import av
import numpy as np
import pytest

from slt_fairseq.common.keypoints import holistic
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features import pieces
from slt_fairseq.features.extraction import extract
from slt_fairseq.features.extractors import holistic_graphs
from slt_fairseq.features.extractors.mediapipe_runtime import framework
from slt_fairseq.features.frames import Span
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.features.sources import open_source
from support import media
from support.commands import SHARED, needs_shared, prepare_tables, slt
from support.recordings import portraits, read, reader_for

LAYOUT = holistic()


def write_people(path, frames):
    """frames: each a list of (left, height), at ten a second."""
    pictures = [portraits(*people) for people in frames]
    return media.write_video(path, pictures, np.arange(len(frames)) / 10)


def noses(features):
    return features.reshape(len(features), LAYOUT.points, 3)[:, 0, :2]


@pytest.fixture
def walk(tmp_path):
    """Nobody, and then a person who moves so little that a tracker would hold on."""
    return write_people(
        tmp_path / "walk.mp4", [[], *([(40 + 2 * step, 240)] for step in range(1, 6))]
    )


def test_points_are_in_the_pixels_of_the_whole_picture(walk):
    expected = [[np.nan, np.nan], *([2 * step + 145, 88] for step in range(1, 6))]
    np.testing.assert_allclose(noses(read(walk)), expected, atol=12)
    np.testing.assert_allclose(noses(read(walk, crop=(0.05, 0.05, 0.8, 1))), expected, atol=12)


def test_points_do_not_depend_on_what_was_read_before(walk, tmp_path, monkeypatch):
    reader = reader_for(walk)
    whole = reader.read(walk)
    np.testing.assert_array_equal(reader.read(walk, Span(0.3, None)), whole[3:])
    stream = reader.feature_stream()
    streamed = []
    for picture, time in open_source(walk, ReadOptions()).pictures():
        streamed += stream.push(picture(), time)
    np.testing.assert_array_equal(streamed, whole)
    monkeypatch.setattr(pieces, "PIECE", 2)
    extract([walk], tmp_path / "out", jobs=2)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "walk.npy"), whole.reshape(6, -1, 3))


def test_no_part_of_the_graphs_remembers_an_earlier_picture():
    for config in (holistic_graphs._detector_config(), holistic_graphs._landmarks_config()):
        expanded = framework().CalculatorGraph(graph_config=config).text_config
        assert "InferenceCalculator" in expanded
        assert "back_edge" not in expanded
        assert "Smoothing" not in expanded


def test_one_of_two_people_is_followed_from_any_start(tmp_path):
    left = (40, 190)
    frames = [[left, (400, 240)], [(40, 240), (410, 190)], [left], [left, (390, 240)]]
    video = write_people(tmp_path / "two.mp4", frames)
    reader = reader_for(video)
    whole = reader.read(video)
    np.testing.assert_allclose(noses(whole)[:, 0], [505, 493, np.nan, 495], atol=15)
    np.testing.assert_array_equal(reader.read(video, Span(0.1, None)), whole[1:])
    assert any("2 people are in the picture" in remark for remark in reader.remarks())
    np.testing.assert_allclose(noses(read(video, person=1))[:, 0], [123, 145, 123, 123], atol=15)


def test_prepare_needs_no_flags_and_reports_who_was_found(walk, tmp_path):
    empty = write_people(tmp_path / "empty.mp4", [[]] * 4)
    for split, video in (("train", walk), ("dev", empty)):
        (tmp_path / f"{split}.tsv").write_text(
            f"id\tfeatures\ttext\n{split}\t{video.name}\t{split}"
        )
    output = prepare_tables(tmp_path, tmp_path / "data", frame_ms=None).output
    assert "a signer was found in 50.0% of 10 frames, the left hand in" in output
    assert "dev.tsv, line 2: nobody signs" in output
    folder = PreparedFolder(tmp_path / "data")
    features = folder.description.features
    assert (features.points, features.frame_ms) == (LAYOUT, 100)
    model_reader = ClipReader.of_model(features)
    np.testing.assert_array_equal(model_reader.read(walk), folder.split("train").frames(0))


def test_the_points_are_drawn_where_they_were_found(walk, tmp_path):
    drawn = tmp_path / "drawn.mp4"
    assert "a signer was found in 83.3%" in slt("draw", walk, "--out", drawn).ok()
    slt("draw", walk, "--out", drawn).refused("already exists")
    with av.open(drawn) as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert len(pictures) == 6
    changed = np.abs(pictures[5].astype(int) - portraits((50, 240))).max(axis=2) > 80
    assert changed[60:130, 120:190].mean() > 0.05  # the face
    assert not changed[:, 520:].any()


def test_extraction_is_quiet_and_leaves_mediapipe_whole(walk, tmp_path):
    program = f"""
import sys
from slt_fairseq.features.extraction import extract
extract([{str(walk)!r}], {str(tmp_path / "out")!r})
assert not {{"torch", "cv2", "matplotlib"}} & set(sys.modules)
import mediapipe
assert mediapipe.solutions.holistic.Holistic and mediapipe.__version__
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


@needs_shared
def test_the_points_of_a_real_signer_are_those_of_stock_holistic():
    import mediapipe

    video = sorted((SHARED / "how2sign" / "videos").iterdir())[0]
    picture, _ = next(open_source(video, ReadOptions()).pictures())
    [ours] = reader_for(video).feature_stream().push(picture(), 0)
    with mediapipe.solutions.holistic.Holistic(static_image_mode=True) as stock:
        result = stock.process(picture())
    parts = ("pose", "face", "left_hand", "right_hand")
    marks = [mark for part in parts for mark in getattr(result, f"{part}_landmarks").landmark]
    expected = np.array([(mark.x, mark.y, mark.z) for mark in marks]) * (1280, 720, 1280)
    assert np.abs(ours.reshape(-1, 3) - expected).max() < 3  # pixels
