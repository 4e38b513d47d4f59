"""A moment and a picture are what ffmpeg shows."""

import struct
import sys
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from slt_fairseq import InputError
from slt_fairseq.features.frames import Span
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.resampling import Resampler
from slt_fairseq.features.sources import OpenVideo, open_source
from support import media
from support.recordings import ffmpeg, needs_ffmpeg, read, reader_for

SILENCE = ["-f", "lavfi", "-i", "anullsrc=r=44100:cl=mono"]


def brightness(path, **settings):
    return read(path, extractor="quarters", **settings)


def numbered(count):
    """Pictures whose brightness is four times their number."""
    return [np.full((48, 64, 3), 4 * number + 20, np.uint8) for number in range(count)]


def numbers_of(features):
    return np.round((features[:, 0] - 20) / 4).astype(int).tolist()


@pytest.fixture
def counter(tmp_path):
    return media.write_video(tmp_path / "counter.mp4", numbered(50), np.arange(50) / 25)


def shown_by_ffmpeg(path, second=0):
    picture = path.with_suffix(".png")
    sound = ["-map", "0:a?", "-map", "0:v", "-f", "null", "-"]  # or a .ts starts with its picture
    ffmpeg("-i", path, "-ss", second, "-frames:v", 1, picture, *sound)
    return np.asarray(Image.open(picture).convert("RGB"))


@given(st.lists(st.integers(5, 300), min_size=1, max_size=20), st.sampled_from([4, 12.5, 25]))
def test_each_tick_gets_the_frame_on_show(gaps, fps):
    times = np.cumsum([0, *gaps]) / 500
    resampler = Resampler(fps)
    found = [frame for number, time in enumerate(times) for frame in resampler.push(number, time)]
    ticks = np.arange(int(times[-1] * fps + 1e-9) + 1) / fps
    assert found == [np.flatnonzero(times <= tick + 1e-9)[-1] for tick in ticks]


def test_frame_rates_and_containers_agree(tmp_path):
    expected = brightness(media.write_scene(tmp_path / "20.mp4", fps=20), fps=2)
    uneven = np.sort(np.r_[np.arange(0, 2, 0.25), 0.05, 0.6, 0.65, 1.3, 1.9])
    for other in (
        media.write_scene(tmp_path / "24.mp4", fps=24),
        media.write_scene(tmp_path / "50.mkv", fps=50),
        media.write_scene(tmp_path / "variable.mp4", times=uneven),
    ):
        np.testing.assert_allclose(brightness(other, fps=2)[:4], expected, atol=0.5)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("h264.avi", "libx264 -x264-params b-adapt=0"),
        ("mpeg4.avi", "mpeg4 -q:v 1"),
        ("h264.asf", "libx264 -x264-params b-adapt=0"),
        ("open.mp4", "libx264 -x264-params b-adapt=0:open-gop=1"),
        ("h264.ts", "libx264"),
        ("mpeg2.mpg", "mpeg2video -q:v 1"),
        ("raw.m2v", "mpeg2video -q:v 1"),
        ("raw.h264", "libx264"),
    ],
)
def test_reordered_frames_come_in_order_from_any_start(counter, name, codec):
    path = counter.with_name(name)
    ffmpeg("-i", counter, "-c:v", *codec.split(), "-bf", 2, "-g", 10, path)
    reader = reader_for(path, extractor="quarters")
    whole = reader.read(path)
    assert numbers_of(whole) == list(range(50))
    for first in (13, 24, 33, 38, 49):
        np.testing.assert_array_equal(reader.read(path, Span(first / 25, None)), whole[first:])


@needs_ffmpeg
@pytest.mark.parametrize(("ending", "delay"), [("mp4", 1.5), ("mkv", 0.17), ("ts", 1.0)])
def test_time_counts_from_the_start_of_the_container(counter, ending, delay):
    late = counter.with_name(f"late.{ending}")
    ffmpeg(*SILENCE, "-itsoffset", delay, "-i", counter, "-c:v", "copy", "-t", 3.6, late)
    reader = reader_for(late, extractor="quarters")
    whole = reader.read(late)
    for second in (0.04, 1.6, 2.0):
        expected = shown_by_ffmpeg(late, second).mean()
        assert whole[round(second * 25), 0] == pytest.approx(expected, abs=1.5)
        assert reader.read(late, Span(second, second + 0.04))[0, 0] == whole[round(second * 25), 0]
    assert abs(reader.length(late) - len(whole)) <= 1


@needs_ffmpeg
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1), (-1, -1)])
def test_the_whole_display_matrix_is_applied(tmp_path, swapped, signs):
    picture = np.kron([[30, 100], [170, 240]], np.ones((24, 32))).astype(np.uint8)
    path = media.write_video(tmp_path / "flagged.mp4", [np.dstack([picture] * 3)] * 2, [0, 0.04])
    matrix = np.diag([signs[0] << 16, signs[1] << 16, 1 << 30])
    if swapped:
        matrix = matrix[[1, 0, 2]]
    content = bytearray(path.read_bytes())
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *matrix.ravel())
    path.write_bytes(content)
    shown, _ = next(open_source(path, ReadOptions()).pictures())
    np.testing.assert_allclose(shown(), shown_by_ffmpeg(path), atol=3)


@needs_ffmpeg
def test_anamorphic_video_is_stretched_for_key_points(counter):
    wide = counter.with_name("wide.mp4")
    ffmpeg("-i", counter, "-vf", "setsar=3/2", wide)
    shown, _ = next(open_source(wide, ReadOptions()).pictures(square_pixels=True))
    assert shown().shape == (48, 96, 3)


@needs_ffmpeg
def test_a_wmv_whose_sound_outlasts_its_picture_is_whole(counter):
    path = counter.with_name("talk.wmv")
    noise = ["-f", "lavfi", "-i", "anoisesrc=d=4"]
    ffmpeg("-i", counter, *noise, "-c:v", "wmv2", "-q:v", 1, path)
    assert numbers_of(brightness(path))[-50:] == list(range(50))


@needs_ffmpeg
def test_one_of_two_video_streams_must_be_chosen(counter):
    both = counter.with_name("both.mkv")
    streams = ["-filter_complex", "[0]split[a][b];[b]reverse[c]", "-map", "[a]", "-map", "[c]"]
    ffmpeg("-i", counter, *streams, both)
    with pytest.raises(InputError, match=r"2 cameras.*stream 1, stream 2.*--view"):
        brightness(both)
    assert numbers_of(brightness(both, view="2")) == list(range(49, -1, -1))


def test_an_open_file_is_read_like_a_path(counter):
    reader = reader_for(counter, extractor="quarters")
    with counter.open("rb") as file:
        upload = OpenVideo(file, "upload")
        assert reader.length(upload) == 50
        assert numbers_of(np.concatenate(list(reader.chunks(upload)))) == list(range(50))


def test_a_playlist_opens_no_other_file(counter):
    playlist = counter.with_name("list.mp4")
    playlist.write_text("ffconcat version 1.0\nfile counter.mp4\n")
    with pytest.raises(InputError, match="is no video"):
        brightness(playlist)


def write_pictures(folder, names):
    folder.mkdir(exist_ok=True)
    for name, picture in zip(names, numbered(len(names))):
        Image.fromarray(picture).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("name", "numbers", "expected"),
    [
        ("f{}.png", [8, 9, 10, 11], [0, 1, 2, 3]),
        ("f{}.png", [1, 2, 5, 6], [0, 1, 1, 1, 2, 3]),
        ("01April_2010.avi_pid0_fn{:06}-0.png", [0, 1, 3], [0, 1, 1, 2]),
        ("{}.png", [0, 40, 80, 160], [0, 1, 2, 2, 3]),
    ],
)
def test_pictures_are_placed_by_their_numbers(tmp_path, name, numbers, expected):
    folder = write_pictures(tmp_path / "clip", [name.format(number) for number in numbers])
    reader = reader_for(folder, extractor="quarters", source_fps=25)
    assert numbers_of(reader.read(folder)) == expected
    assert numbers_of(reader.read(folder, Span(0.12, None))) == expected[3:]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["0.png", "33.png", "67.png"], "do not count frames"),
        (["1.png", "01.png", "2.png"], "same frame number"),
        (["cam1_0.png", "cam1_1.png", "cam2_0.png", "cam2_1.png"], "cam1_#.png, cam2_#.png"),
    ],
)
def test_pictures_whose_order_is_unclear_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        brightness(write_pictures(tmp_path / "clip", names), source_fps=25)


def test_a_folder_of_pictures_needs_its_rate(tmp_path):
    with pytest.raises(InputError, match="--source-fps"):
        brightness(write_pictures(tmp_path / "clip", ["0.png"]))


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_16_bit_grey_is_scaled(tmp_path, ending):
    picture = np.kron([[0, 64], [128, 255]], np.full((8, 8), 257)).astype(np.uint16)
    Image.fromarray(picture).save(tmp_path / f"0.{ending}")
    assert brightness(tmp_path, source_fps=25).tolist() == [[0, 64, 128, 255]]


def test_the_very_edge_counts_unless_it_is_cropped_away(tmp_path):
    edge = media.write_scene(tmp_path / "edge.mp4", edge=True)
    assert np.ptp(brightness(edge), axis=0).max() > 1
    assert np.ptp(brightness(edge, crop=(0.25, 0, 0.75, 1)), axis=0).max() == 0


def test_a_span_past_the_end_is_refused(counter):
    reader = reader_for(counter, extractor="quarters")
    for span in (Span(1, 3), Span(30, 31)):
        with pytest.raises(InputError, match="past the end"):
            reader.read(counter, span)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("web.mp4", {"movflags": "faststart"}), ("a.mkv", {})]
)
def test_a_truncated_video_is_refused(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 255, (50, 72, 128, 3), np.uint8)
    path = media.write_video(tmp_path / name, noise, np.arange(50) / 25, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        brightness(path)


def test_other_broken_files_name_their_cause(counter, tmp_path):
    with wave.open(str(tmp_path / "sound.mp4"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    odd = counter.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzC")
    (tmp_path / "odd.mp4").write_bytes(odd)
    (tmp_path / "points.h5").write_bytes(bytes(100))
    for name, cause in (
        ("sound.mp4", "no video stream"),
        ("odd.mp4", "codec is unknown"),
        ("points.h5", "the ending .h5 is unknown"),
    ):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            brightness(tmp_path / name)


def test_a_missing_library_is_named(counter, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"library av .*\[video\]"):
        brightness(counter)
