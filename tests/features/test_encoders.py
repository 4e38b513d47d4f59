import shutil

import numpy as np
import pytest
import torch

from slt_fairseq import InputError, Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.extraction import extract
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.features.sources import open_source
from support import media
from support.commands import prepare_tables, slt
from support.recordings import read, reader_for

TINY = {
    "hidden_size": 24,
    "intermediate_size": 24,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 8,
}


@pytest.fixture
def video(tmp_path):
    return media.write_scene(tmp_path / "clip.mp4")


def write_model(folder, family):
    import transformers

    config = getattr(transformers, f"{family}Config")(**TINY)
    getattr(transformers, f"{family}Model")(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return str(folder)


def test_extract_translate_and_a_camera_make_equal_features(video_model):
    folder, checkpoint = video_model
    translator = Translator.load(checkpoint)
    stream = translator.reader.feature_stream()
    streamed = []
    for picture, time in open_source(folder / "red.mp4", ReadOptions()).pictures():
        streamed += stream.push(picture(), time)
    extracted = np.load(folder / "features" / "red.npy")
    np.testing.assert_array_equal(translator.frames(folder / "red.mp4"), extracted)
    np.testing.assert_array_equal(streamed + stream.finish(), extracted)


def test_several_jobs_make_the_features_of_one(frame_encoder, video, tmp_path):
    for jobs in (1, 2):
        extract([video], tmp_path / str(jobs), frame_encoder=str(frame_encoder), fps=60, jobs=jobs)
    assert (tmp_path / "1/clip.npy").read_bytes() == (tmp_path / "2/clip.npy").read_bytes()


def test_a_clip_encoder_runs_over_windows(video, tmp_path):
    program = media.write_clip_encoder(tmp_path / "i3d.pt2")
    short = media.write_scene(tmp_path / "short.mp4", seconds=0.2)
    flags = ["--frame-encoder", program, "--out", tmp_path / "features"]
    slt("extract", video, *flags).refused("Check --window and --size")
    slt("extract", video, short, *flags, "--size", 32).ok()
    extracted = np.load(tmp_path / "features" / "clip.npy")
    assert extracted.shape == (22, 5)
    assert np.load(tmp_path / "features" / "short.npy").shape == (1, 5)

    for split, name in (("train", "clip"), ("dev", "short")):
        (tmp_path / f"{split}.tsv").write_text(
            f"features\tid\ttext\nfeatures/{name}.npy\t{name}\thi"
        )
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=40).refused("noted 80")
    prepare_tables(tmp_path, tmp_path / "data", frame_ms=None).ok()
    features = PreparedFolder(tmp_path / "data").description.features
    assert (features.frame_ms, features.lag_ms) == (80, 240)
    with pytest.raises(InputError, match="name the clip encoder"):  # a checkpoint starts no program
        ClipReader.of_model(features).read(video)
    named = ClipReader.of_model(features, ReadOptions(str(program)))
    np.testing.assert_array_equal(named.read(video), extracted)


def test_only_the_recorded_encoder_is_accepted_wherever_it_is(video_model, frame_encoder, tmp_path):
    folder, checkpoint = video_model
    red = folder / "red.mp4"
    moved = shutil.copytree(frame_encoder, tmp_path / "moved")
    other = media.write_frame_encoder(tmp_path / "other", seed=1)
    text = slt("translate", checkpoint, red, "--frame-encoder", moved, "--waitk", 1).ok()
    assert text.startswith("red")
    slt("translate", checkpoint, red, "--frame-encoder", other).refused("not the one that was")
    slt("extract", red, "--frame-encoder", other, "--fps", 5, "--out", tmp_path / "out").ok()
    slt("translate", checkpoint, tmp_path / "out" / "red.npy").refused("the model was trained on")


@pytest.mark.parametrize("family", ["ViT", "CLIPVision", "ViTMAE"])
@pytest.mark.parametrize("size", [None, 48])
def test_image_models_take_any_size_and_repeat_themselves(video, tmp_path, family, size):
    model = write_model(tmp_path / "model", family)
    reader = reader_for(video, frame_encoder=model, size=size, fps=4)
    features = reader.read(video)
    assert features.shape == (8, 24)
    assert len(np.unique(features, axis=0)) == 4  # the places of the bar
    np.testing.assert_array_equal(ClipReader.of_model(reader.features).read(video), features)


def test_a_model_of_video_clips_is_refused_as_that(video, tmp_path):
    with pytest.raises(InputError, match=r"a model of video clips \(videomae\).*\.pt2"):
        read(video, frame_encoder=write_model(tmp_path / "model", "VideoMAE"))


def test_an_encoder_that_does_not_repeat_itself_is_refused(video, tmp_path):
    example = (torch.zeros(1, 3, 1, 16, 16),)
    torch.export.save(torch.export.export(torch.nn.Dropout(), example), tmp_path / "noisy.pt2")
    with pytest.raises(InputError, match="other features each time"):
        read(video, frame_encoder=str(tmp_path / "noisy.pt2"), window=1, stride=1, size=16)


def test_the_encoder_runs_on_the_device_that_was_asked_for(video_model, frame_encoder, tmp_path):
    folder, checkpoint = video_model
    flags = ["--frame-encoder", frame_encoder, "--out", tmp_path, "--device", "cuda:99"]
    slt("extract", folder / "red.mp4", *flags).refused("--device cuda:99 is not there")
    extractor = Translator.load(checkpoint, device="meta").reader.feature_extractor
    assert extractor.network.device.type == "meta"
