import numpy as np
import pytest

from slt_fairseq import Translator
from support import media, networks
from support.commands import slt

ZEROS = np.zeros((70, networks.WIDTH), np.float32)


@pytest.mark.parametrize("waitk", [None, 1])
@pytest.mark.parametrize("clip", [ZEROS, ZEROS + 3, ZEROS[:1]], ids=["zeros", "still", "one"])
def test_a_clip_without_signing_gives_no_text_and_a_notice(clip, waitk, caplog):
    model = networks.translator(True)
    signed = networks.clips([1, 9])
    texts = model.translate([signed[0], clip, signed[1]], waitk=waitk)
    assert [bool(text) for text in texts] == [True, False, True]
    assert [message[:20] for message in caplog.messages] == ["clip 1: nobody signs"]
    stream = model.stream(waitk=waitk)
    assert stream.push(clip) == stream.draft == stream.finish() == []
    assert "nobody signs" in stream.notice


@pytest.mark.parametrize("size", [1, 7, 200])
def test_no_word_comes_before_the_signer_whatever_the_chunks(size):
    model = networks.translator(True, segments="static")
    clip = np.concatenate([ZEROS, *networks.clips([20])])
    stream = model.stream(waitk=1)
    words = []
    for start in range(0, len(clip), size):
        words += stream.push(clip[start : start + size])
    words += stream.finish()
    assert words[0].time_ms == 7200
    assert words == model.stream(waitk=1).replay(clip)
    assert stream.notice is None


@pytest.mark.parametrize("flags", [[], ["--waitk", 1]], ids=["offline", "streamed"])
def test_a_black_video_gives_an_empty_line_and_a_note(video_model, tmp_path, flags):
    pictures = np.zeros((25, 72, 128, 3), np.uint8)
    black = media.write_video(tmp_path / "black.mp4", pictures, np.arange(25) / 25)
    result = slt("translate", video_model[1], black, *flags)
    assert result.ok() == "\n"
    assert f"note: {black}: nobody signs" in result.output


@pytest.mark.parametrize("as_file", [True, False], ids=["file", "array"])
def test_an_endless_recording_may_pass_the_limit_of_one_clip(endless, toy, tmp_path, as_file):
    model = Translator.load(endless)
    clip = np.load(toy / "clips" / "test-0.npy")
    recording = np.concatenate([np.zeros((100_000, clip.shape[1]), np.float32), clip])
    np.save(tmp_path / "long.npy", recording)
    [result] = model.run([tmp_path / "long.npy" if as_file else recording], endless=True)
    assert result.duration_ms == 80 * len(recording)
    assert result.words[-1].time_ms > 80 * 100_000
