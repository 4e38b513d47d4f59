import json
import shutil
import sys
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from slt_fairseq import InputError, Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.cache import extract
from slt_fairseq.features.frames import Span
from slt_fairseq.features.images import video_pictures
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.features.resampling import Resampler
from support import media
from support.commands import prepare_tables, slt


@pytest.fixture
def video(tmp_path):
    return media.write_scene(tmp_path / "clip.mp4")


@pytest.fixture
def reader(video, frame_encoder):
    return ClipReader.extracting(video, ReadOptions(str(frame_encoder), source_fps=25), fps=4)


@given(st.lists(st.integers(5, 300), min_size=1, max_size=20), st.sampled_from([4, 12.5, 25]))
def test_each_tick_gets_the_frame_on_show(gaps, fps):
    times, resampler = np.cumsum([0, *gaps]) / 500, Resampler(fps)
    found = [frame for number, time in enumerate(times) for frame in resampler.push(number, time)]
    assert found == [
        np.flatnonzero(times <= tick / fps + 1e-9)[-1]
        for tick in range(int(times[-1] * fps + 1e-9) + 1)
    ]


def test_frame_rates_containers_rotation_and_folders_agree(reader, video, tmp_path):
    expected = reader.read(video)
    assert expected.shape == (8, 24) and len(np.unique(expected, axis=0)) >= 4
    uneven = np.sort(np.r_[np.arange(0, 2, 0.25), 0.05, 0.6, 0.65, 1.3, 1.9])
    times = np.arange(48) / 24
    turned = media.write_video(
        tmp_path / "turned.mp4", [np.rot90(media.scene(t), -1) for t in times], times, rotation=90
    )
    (tmp_path / "frames").mkdir()
    for number, (picture, _) in enumerate(video_pictures(video)):
        Image.fromarray(picture()).save(tmp_path / "frames" / f"f{number}.png")
    steady = ClipReader.extracting(video, reader.options, fps=2)
    for other in (
        media.write_scene(tmp_path / "24.mp4", fps=24),
        media.write_scene(tmp_path / "50.mkv", fps=50),
        media.write_scene(tmp_path / "variable.mp4", times=uneven),
        turned,
    ):
        # At 25 fps the bar moves on between ticks, so the scene's own times are the yardstick.
        np.testing.assert_allclose(
            steady.read(other)[:4], expected[[0, 3, 4, 7]], atol=0.1, err_msg=str(other)
        )
    np.testing.assert_array_equal(reader.read(tmp_path / "frames"), expected)


def test_extract_translate_and_a_stream_of_frames_make_equal_features(video_model):
    folder, checkpoint = video_model
    translator = Translator.load(checkpoint)
    stream = translator.reader.feature_stream()
    streamed = [
        row
        for picture, time in video_pictures(folder / "red.mp4")
        for row in stream.push(picture(), time)
    ]
    extracted = np.load(folder / "features" / "red.npy")
    np.testing.assert_array_equal(translator.frames(folder / "red.mp4"), extracted)
    np.testing.assert_array_equal(streamed + stream.finish(), extracted)


def test_motion_at_the_very_edge_counts_unless_it_is_cropped_away(reader, tmp_path):
    edge = media.write_scene(tmp_path / "edge.mp4", edge=True)
    assert np.ptp(reader.read(edge), axis=0).max() > 1e-2
    cropped = ClipReader.extracting(
        edge, ReadOptions(reader.options.frame_encoder, crop=(0.25, 0, 0.75, 1))
    )
    assert np.ptp(cropped.read(edge), axis=0).max() == 0


def test_a_span_of_a_video_equals_that_span_of_its_features(reader, tmp_path):
    long = media.write_scene(tmp_path / "long.mp4", seconds=8)
    np.testing.assert_array_equal(reader.read(long, Span(4.3, 6.5)), reader.read(long)[17:26])
    with pytest.raises(InputError, match="past the end"):
        reader.read(long, Span(7, 12))


def test_a_clip_encoder_runs_over_windows(video, tmp_path):
    program, short = (
        media.write_clip_encoder(tmp_path / "i3d.pt2"),
        media.write_scene(tmp_path / "short.mp4", seconds=0.2),
    )
    flags = ["--frame-encoder", program, "--out", tmp_path / "features"]
    slt("extract", video, *flags[:2], "--out", tmp_path / "other").refused(
        "Check --window and --size"
    )
    slt("extract", video, short, *flags, "--size", 32).ok()
    assert [np.load(tmp_path / "features" / name).shape for name in ("clip.npy", "short.npy")] == [
        (22, 5),
        (1, 5),
    ]
    for split in ("train", "dev"):
        (tmp_path / f"{split}.tsv").write_text("id\tfeatures\ttext\na\tfeatures/clip.npy\thi")
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=40).refused("noted 80")
    prepare_tables(tmp_path, tmp_path / "data", "--allow-leaks", frame_ms=None).ok()
    features = PreparedFolder(tmp_path / "data").description.features
    assert (features.frame_ms, features.lag_ms) == (80, 240)
    with pytest.raises(
        InputError, match="name the clip encoder"
    ):  # a checkpoint must not start a program
        ClipReader.of_model(features).read(video)
    named = ClipReader.of_model(features, ReadOptions(str(program)))
    np.testing.assert_array_equal(named.read(video), np.load(tmp_path / "features" / "clip.npy"))


def test_extraction_goes_on_after_a_kill(reader, tmp_path):
    long, target = media.write_scene(tmp_path / "long.mp4", seconds=6), tmp_path / "long.npy"
    steps = []

    def killed_midway(count):
        steps.append(count)
        if sum(steps) == 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(reader, long, target, killed_midway)
    with (tmp_path / ".slt-extract" / "long.rows").open("ab") as rows:
        rows.write(b"half a row")
    assert not target.exists()
    steps = []
    assert extract(reader, long, target, steps.append) and steps == [15] + [1] * 9
    np.testing.assert_array_equal(np.load(target), reader.read(long))
    assert not extract(reader, long, target, steps.append)


def test_extract_never_mixes_things_up(video, frame_encoder, tmp_path):
    (tmp_path / "other").mkdir()
    twin = media.write_scene(tmp_path / "other" / "clip.mp4", colour="blue", seconds=1)
    flags = ["--frame-encoder", frame_encoder, "--fps", 2, "--out", tmp_path / "out"]
    slt("extract", video, twin, *flags).refused("would both become")
    slt("extract", video, *flags).ok()
    slt("extract", twin, *flags).refused("clip.npy exists, made from")
    slt("extract", video, *flags, "--fps", 3).refused("3 fps")
    assert (
        "1 extracted, 1 already there"
        in slt("extract", video, twin, *flags, "--root", tmp_path).ok()
    )
    assert json.loads((tmp_path / "out" / "other" / "slt-extract.json").read_text())["fps"] == 2


def test_broken_recordings_name_their_cause(reader, video, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (50, 72, 128, 3), np.uint8)
    streamable = media.write_video(
        tmp_path / "web.mp4", noise, np.arange(50) / 25, movflags="faststart"
    )
    for whole in (
        video,
        streamable,
        media.write_video(tmp_path / "noise.mkv", noise, np.arange(50) / 25),
    ):
        (cut := tmp_path / f"cut{whole.suffix}").write_bytes(
            whole.read_bytes()[: whole.stat().st_size // 2]
        )
        with pytest.raises(InputError, match=r"cut\.m.*truncated"):
            reader.read(cut)
    with wave.open(str(tmp_path / "sound.mp4"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(InputError, match="no video stream"):
        reader.read(tmp_path / "sound.mp4")
    (tmp_path / "odd.mp4").write_bytes(
        video.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzC")
    )
    with pytest.raises(InputError, match=r"odd\.mp4.*codec is unknown"):
        reader.read(tmp_path / "odd.mp4")
    Image.new("RGB", (8, 8)).save(tmp_path / "1.png")
    with pytest.raises(InputError, match="--source-fps"):
        ClipReader.extracting(video, ReadOptions(reader.options.frame_encoder)).read(tmp_path)


def test_only_the_recorded_encoder_is_accepted_wherever_it_is(video_model, frame_encoder, tmp_path):
    folder, checkpoint = video_model
    moved, other = (
        shutil.copytree(frame_encoder, tmp_path / "moved"),
        media.write_frame_encoder(tmp_path / "other", seed=1),
    )
    assert (
        slt("translate", checkpoint, folder / "red.mp4", "--frame-encoder", moved, "--waitk", 1)
        .ok()
        .startswith("red")
    )
    slt("translate", checkpoint, folder / "red.mp4", "--frame-encoder", other).refused(
        "not the one that was recorded"
    )
    slt(
        "extract",
        folder / "red.mp4",
        "--frame-encoder",
        other,
        "--fps",
        5,
        "--out",
        tmp_path / "out",
    ).ok()
    slt("translate", checkpoint, tmp_path / "out" / "red.npy").refused(
        "but the model was trained on the frame encoder"
    )


def test_a_missing_library_is_named(reader, video, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"library av .*\[video\]"):
        reader.read(video)
