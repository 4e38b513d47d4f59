"""Generated recordings of people and of key points, and ffmpeg as an oracle."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from slt_fairseq.features.corpus import CorpusSettings, corpus_reader

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def ffmpeg(*arguments):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def reader_for(path, **settings):
    return corpus_reader([(path, None)], CorpusSettings(**settings))


def read(path, **settings):
    return reader_for(path, **settings).read(path)


def portraits(*people):
    """A 240 × 640 picture of Matplotlib's sample portrait at each (left, height)."""
    from matplotlib import cbook
    from PIL import Image

    picture = Image.new("RGB", (640, 240), (90, 90, 90))
    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as portrait:
        for left, height in people:
            picture.paste(portrait.resize((height * 5 // 6, height)), (left, 240 - height))
    return np.asarray(picture)


def body(x=0.0, wrist=3.0, scale=1.0, confidence=1.0, shoulders=True):
    """OpenPose's (25, 3): shoulders 2 apart around `x`, and the right wrist, which is point 4."""
    points = np.zeros((25, 3))
    points[[2, 5, 4]] = [[-1, 0, shoulders], [1, 0, shoulders], [wrist, 2, 1]]
    return points * [scale, scale, confidence] + [x, 0, 0]


def openpose_frame(people):
    return {"people": [{"pose_keypoints_2d": person.ravel().tolist()} for person in people]}


def write_openpose(folder, frames, name="clip_{:012}_keypoints.json"):
    """frames: each a list of bodies; or a dictionary of those by frame number."""
    folder.mkdir(exist_ok=True)
    numbered = frames if isinstance(frames, dict) else dict(enumerate(frames))
    for number, people in numbered.items():
        (folder / name.format(number)).write_text(json.dumps(openpose_frame(people)))
    return folder


def write_pose(path, points, components=("POSE_LANDMARKS",), fps=25):
    """points: (frames, people, points, 3), NaN if missing. Each component is like `signer`."""
    from pose_format import Pose
    from pose_format.numpy import NumPyPoseBody
    from pose_format.pose_header import PoseHeader, PoseHeaderComponent, PoseHeaderDimensions

    names = ["LEFT_SHOULDER", "RIGHT_SHOULDER", "RIGHT_WRIST"]
    parts = [PoseHeaderComponent(name, names, [(0, 1)], [(0, 0, 0)], "XYZC") for name in components]
    header = PoseHeader(0.2, PoseHeaderDimensions(640, 480, 0), parts)
    confidence = np.isfinite(points[..., 0]).astype(np.float32)
    content = NumPyPoseBody(fps, np.nan_to_num(points).astype(np.float32), confidence)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        Pose(header, content).write(file)
    return path


def signer(wrists, x=100.0):
    """(frames, 1, 3, 3) for `write_pose`: the wrist is this many shoulder widths to the side."""
    points = np.zeros((len(wrists), 1, 3, 3))
    points[:, 0, :, 0] = [x + 50, x - 50, x]
    points[:, 0, 2, 0] += 100 * np.asarray(wrists)
    points[:, 0, :, 1] = [200, 200, 300]
    return points
