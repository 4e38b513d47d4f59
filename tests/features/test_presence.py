import numpy as np
import pytest

from slt_fairseq.common.keypoints import wholebody
from slt_fairseq.features.presence import FoundRates, SignerWatch, nobody_signs
from support import media
from support.recordings import read

NAN = float("nan")


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([[0, 0], [0, 0]], True),
        ([[NAN, NAN], [NAN, NAN]], True),
        ([[1, NAN], [1, NAN], [1, NAN]], True),
        ([[NAN, NAN], [1, 2], [NAN, NAN]], True),
        ([[0, 0]], True),
        ([[1, 2]], False),
        ([[NAN, NAN], [1, 2], [1, 3]], False),
    ],
)
def test_nobody_signs_in_frames_that_are_empty_or_never_change(frames, expected):
    assert nobody_signs(np.array(frames, np.float32)) is expected


def test_nobody_signs_in_black_video_whatever_the_encoder(tmp_path, frame_encoder):
    black = [np.zeros((72, 128, 3), np.uint8)] * 10
    video = media.write_video(tmp_path / "black.mp4", black, np.arange(10) / 25)
    assert nobody_signs(read(video, frame_encoder=str(frame_encoder)))


def test_a_watch_sees_the_signer_at_the_first_movement():
    watch = SignerWatch()
    frames = np.array([[0, 0], [1, 2], [1, 2], [1, 3], [0, 0]], np.float32)
    assert [watch.push(frame[None]) for frame in frames] == [False, False, False, True, True]


def test_each_hand_has_its_own_rate():
    points = np.ones((4, 133, 2))
    points[0] = np.nan
    points[1:3, wholebody().parts["left_hand"]] = np.nan
    rates = FoundRates()
    rates.add(points, wholebody())
    expected = "found in 75.0% of 4 frames, the left hand in 25.0% and the right hand in 75.0%"
    assert expected in str(rates)
