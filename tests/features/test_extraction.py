"""`slt extract`, and features that know their source."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from slt_fairseq import InputError
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features import pieces
from slt_fairseq.features.extraction import extract
from slt_fairseq.features.reader import ClipReader
from support import media
from support.commands import ROOT, prepare_tables, slt
from support.recordings import read, reader_for, signer, write_pose

RELEASED = ROOT / "tests" / "released" / "v1"
QUARTERS = {"extractor": "quarters"}


def write_noise(path, frames, seed=0):
    pictures = np.random.default_rng(seed).integers(0, 255, (frames, 16, 16, 3), np.uint8)
    return media.write_video(path, pictures, np.arange(frames) / 25)


def write_tables(folder, train, dev):
    """Each row is the cells from `features` on."""
    for split, rows in (("train", train), ("dev", dev)):
        header = "id\ttext\tfeatures" + ("\tstart\tend" if "\t" in rows[0] else "")
        lines = [
            f"{split}{number}\tword {split} {number}\t{row}" for number, row in enumerate(rows)
        ]
        (folder / f"{split}.tsv").write_text("\n".join([header, *lines]))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.npy")}


def test_jobs_and_shards_make_the_files_of_one_process(tmp_path):
    lengths = (1, pieces.PIECE, 2 * pieces.PIECE + 30, 40, 7)
    videos = [write_noise(tmp_path / f"{length}.mp4", length) for length in lengths]
    extract(videos, tmp_path / "one", jobs=1, **QUARTERS)
    for video in videos:
        features = np.load(tmp_path / "one" / f"{video.stem}.npy")
        np.testing.assert_array_equal(features, read(video, **QUARTERS))
    extract(videos, tmp_path / "three", jobs=3, **QUARTERS)
    assert contents(tmp_path / "three") == contents(tmp_path / "one")
    for out, shards in (("from-1", ("1/2", "2/2")), ("from-0", ("0/2", "1/2"))):
        flags = ["--extractor", "quarters", "--out", tmp_path / out]
        for shard, order in zip(shards, (videos, videos[::-1])):
            assert "0 already there" in slt("extract", *order, *flags, "--shard", shard).ok()
        assert contents(tmp_path / out) == contents(tmp_path / "one")
    slt("extract", *videos, *flags, "--shard", "3/2").refused("--shard must be")


def test_two_extractions_into_one_folder_do_each_file_once(tmp_path, quarters):
    videos = [write_noise(tmp_path / f"{seed}.mp4", 120, seed) for seed in range(3)]
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(extract, order, tmp_path / "out", **QUARTERS)
            for order in (videos, videos[::-1])
        ]
    assert sum(len(run.result().made) for run in runs) == 3
    for video in videos:
        features = np.load(tmp_path / "out" / f"{video.stem}.npy")
        np.testing.assert_array_equal(features, read(video, **QUARTERS))


def test_extraction_goes_on_after_a_kill(tmp_path, quarters, monkeypatch):
    video = write_noise(tmp_path / "long.mp4", 250)
    encode = quarters.encode

    def killed_midway(extractor, windows):
        if quarters.encoded == 230:
            raise KeyboardInterrupt
        return encode(extractor, windows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(quarters, "encode", killed_midway)
        extract([video], tmp_path / "out", jobs=1, **QUARTERS)
    assert not (tmp_path / "out" / "long.npy").exists()
    quarters.encoded = 0
    assert extract([video], tmp_path / "out", **QUARTERS).made
    assert extract([video], tmp_path / "out", **QUARTERS).already_there
    assert quarters.encoded == 50
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "long.npy"), read(video, **QUARTERS))
    assert os.listdir(tmp_path / "out" / ".slt-extract") == ["long.json"]


def test_bad_recordings_are_all_reported_and_stop_nothing(tmp_path):
    (tmp_path / "broken.pose").write_bytes(b"nonsense")
    good = write_pose(tmp_path / "good.pose", signer([1, 2]))
    report = extract([tmp_path / "absent.pose", tmp_path / "broken.pose", good], tmp_path / "out")
    assert report.made == [tmp_path / "out" / "good.npy"]
    assert "absent.pose: there is no such file" in report.errors[0]
    assert "broken.pose: this is not a whole" in report.errors[1]


def test_recordings_with_one_name_are_told_apart_by_content(tmp_path):
    anna = write_pose(tmp_path / "anna" / "s001.pose", signer([1, 2]))
    ben = write_pose(tmp_path / "ben" / "s001.pose", signer([3, 4]))
    out = ["--out", tmp_path / "out"]
    slt("extract", anna, ben, *out).refused("would both become")
    slt("extract", anna, *out).ok()
    slt("extract", ben, *out).refused("s001.npy exists, made from", anna)
    slt("extract", anna, *out, "--fps", 3).refused("3 fps")
    moved = anna.parent.rename(tmp_path / "moved") / anna.name
    assert "1 already there" in slt("extract", moved, *out).ok()
    assert "2 extracted" in slt("extract", moved, ben, *out, "--root", tmp_path).ok()


@pytest.mark.parametrize("copied", [False, True])
def test_a_replaced_recording_is_noticed_even_with_its_old_size_and_date(tmp_path, copied):
    project = tmp_path / "project"
    for name, wrists in (("a", [1, 2]), ("b", [3, 4])):
        extract([write_pose(project / f"{name}.pose", signer(wrists))], project / "features")
    write_tables(project, ["features/a.npy"], ["features/b.npy"])
    if copied:
        project = shutil.copytree(project, tmp_path / "copy")
    (project / "b.pose").touch()
    before = (project / "a.pose").stat()
    write_pose(project / "a.pose", signer([5, 6]))
    os.utime(project / "a.pose", ns=(before.st_atime_ns, before.st_mtime_ns))
    prepare_tables(project, project / "data", frame_ms=None).refused("a.pose has changed")
    report = extract(project.glob("*.pose"), project / "features")
    assert report.made == [project / "features" / "a.npy"]
    prepare_tables(project, project / "data", frame_ms=None).ok()
    assert PreparedFolder(project / "data").split("train").frames(0)[:, 4].tolist() == [5, 6]


def test_a_corrected_crop_reaches_the_note_and_the_prepared_folder(tmp_path):
    videos = [write_noise(tmp_path / f"{seed}.mp4", 5, seed) for seed in range(2)]
    for crop in ((0, 0, 0.5, 1), (0.5, 0, 1, 1)):
        assert len(extract(videos, tmp_path / "out", crop=crop, **QUARTERS).made) == 2
    assert json.loads((tmp_path / "out" / "slt-extract.json").read_text())["crop"] == list(crop)
    write_tables(tmp_path, ["out/0.npy"], ["out/1.npy"])
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=None).ok()
    features = PreparedFolder(tmp_path / "data").description.features
    expected = np.load(tmp_path / "out" / "0.npy")
    np.testing.assert_array_equal(ClipReader.of_model(features).read(videos[0]), expected)


@pytest.mark.parametrize("carry", [shutil.copy, os.link, os.symlink])
def test_features_out_of_their_folder_still_know_their_rate(tmp_path, carry):
    pose = write_pose(tmp_path / "clip.pose", signer(range(25)))
    extract([pose], tmp_path / "out", fps=12.5)
    carry(tmp_path / "out" / "clip.npy", tmp_path / "stray.npy")
    slow = reader_for(pose, fps=4)
    slow.read(pose)
    with pytest.raises(InputError, match=r"12\.5 fps, but the model was trained on .* 4 fps"):
        ClipReader.of_model(slow.features).read(tmp_path / "stray.npy")
    assert reader_for(tmp_path / "stray.npy").frame_ms == 80


def test_a_released_folder_goes_on_with_its_own_kind_of_features(tmp_path):
    out = shutil.copytree(RELEASED / "extracted", tmp_path / "extracted")
    recordings = shutil.copytree(RELEASED / "recordings", tmp_path / "recordings")
    (out / "clip-0.npy").unlink()
    shutil.copy(recordings / "clip-2.pose", recordings / "clip-1.pose")
    report = extract(recordings.iterdir(), out)
    assert report.made == [out / "clip-0.npy"]
    assert len(report.already_there) == 4
    assert "clip-1.npy exists, made from" in report.errors[0]
    for name in contents(out):
        np.testing.assert_array_equal(np.load(out / name), np.load(RELEASED / "extracted" / name))
    assert (out / "slt-extract.json").read_text() == (
        RELEASED / "extracted/slt-extract.json"
    ).read_text()


def test_a_link_to_a_released_file_knows_its_folder(tmp_path):
    (tmp_path / "link.npy").symlink_to(RELEASED / "extracted" / "clip-0.npy")
    assert reader_for(tmp_path / "link.npy").frame_ms == 100


def test_prepare_extracts_the_labelled_parts_of_videos_once(tmp_path, quarters):
    video = write_noise(tmp_path / "talk.mp4", 1000)
    write_tables(tmp_path, ["talk.mp4\t1\t2", "talk.mp4\t3\t5"], ["talk.mp4\t36\t37"])
    flags = ["--extractor", "quarters:gain=2", "--overwrite"]
    prepare_tables(tmp_path, tmp_path / "data", *flags, frame_ms=None).ok()
    assert 0 < quarters.encoded < 800
    quarters.encoded = 0
    prepare_tables(tmp_path, tmp_path / "data", *flags, frame_ms=None).ok()
    assert quarters.encoded == 0
    folder = PreparedFolder(tmp_path / "data")
    expected = 2 * read(video, **QUARTERS)
    np.testing.assert_array_equal(folder.split("train").frames(1), expected[75:125])
    model_reader = ClipReader.of_model(folder.description.features)
    np.testing.assert_array_equal(model_reader.read(video), expected)

    write_noise(video, 1000, seed=1)
    prepare_tables(tmp_path, tmp_path / "data", *flags, frame_ms=None).ok()
    frames = PreparedFolder(tmp_path / "data").split("dev").frames(0)
    np.testing.assert_array_equal(frames, 2 * read(video, **QUARTERS)[900:925])


@pytest.mark.parametrize(
    "flags", [("--crop", "0,0,1,1"), ("--size", 32), ("--window", 4), ("--frame-encoder", "x")]
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, flags):
    pose = write_pose(tmp_path / "clip.pose", signer([1, 2]))
    slt("extract", pose, *flags, "--out", tmp_path / "out").refused("extractor")
    assert not (tmp_path / "out").exists()


def test_a_person_is_not_chosen_after_extracting(tmp_path):
    for seed, name in enumerate("ab"):
        extract(str(write_noise(tmp_path / f"{name}.mp4", 5, seed)), tmp_path / "x", **QUARTERS)
    write_tables(tmp_path, ["x/a.npy"], ["x/b.npy"])
    refusal = prepare_tables(tmp_path, tmp_path / "data", "--person", 2)
    refusal.refused("give --person to `slt extract`")
