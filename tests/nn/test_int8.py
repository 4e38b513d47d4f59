import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from slt_fairseq import InputError
from slt_fairseq.common import keypoints
from slt_fairseq.decoding.offline import encode_clips, translate_clips
from slt_fairseq.decoding.policies import WaitK
from slt_fairseq.decoding.session import Session, advance
from slt_fairseq.nn import int8, int8_kernels
from slt_fairseq.nn.attention import Sight, dense_attention
from slt_fairseq.nn.inference_precision import with_precision
from support import networks

pytestmark = pytest.mark.skipif(not int8._largest_weight(), reason="needs oneDNN on x86")
WIDE = {"embed_dim": 64, "ffn_dim": 128}
LENGTHS = [1, 7, 8, 21, 33, 300]


def quantised(simultaneous=False, **settings):
    model = networks.translator(simultaneous, **WIDE, **settings)
    with_precision(model.network, "int8")
    return model


def test_a_layer_is_close_to_float32_whatever_the_sizes_of_its_rows():
    torch.manual_seed(0)
    layer = nn.Linear(256, 64, bias=False)
    x = torch.randn(5, 256) * torch.tensor([[1e-6], [1], [1e6], [0], [-1]])
    with torch.inference_mode():
        expected = layer(x)
        errors = (int8.Int8Linear(layer)(x) - expected).norm(dim=1)
    assert (errors <= 0.02 * expected.norm(dim=1)).all()


@pytest.mark.parametrize("width", [6, 16])
def test_the_compiled_attention_equals_torchs_and_never_reads_a_hidden_key(width):
    torch.manual_seed(0)
    q = torch.randn(3, 5, 2, width).transpose(1, 2) * 10
    k, v = torch.randn(2, 3, 2, 40, width)[:, :, :, :23]
    visible = torch.rand(3, 5, 23) < 0.5
    visible[:, :, 0] = True
    visible[:, :, 7] = False
    expected = dense_attention(q, k, v, Sight(allowed=visible))
    k[:, :, 7] = torch.nan
    v[:, :, 7] = torch.nan
    found = int8_kernels.attention(q.numpy(), k.numpy(), v.numpy(), visible.numpy())
    torch.testing.assert_close(torch.from_numpy(found).transpose(1, 2), expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"attention": "gloss"},
        {"attention": "self"},
        {"attention": "bigbird"},
        {"pool_frames": 3, "velocities": True, "standardize": True},
        {"simultaneous": True},
        {"points": keypoints.wholebody(), "pool_frames": 2, "conv_steps": 3},
    ],
    ids=lambda settings: str(settings)[:40],
)
def test_a_clip_gets_the_same_bits_alone_and_in_a_batch(settings):
    model = quantised(**settings)
    clips = networks.clips(LENGTHS)
    if "points" in settings:
        clips = networks.point_clips(settings["points"], LENGTHS)
    search = model.spec.search(beam=3)
    encoding = encode_clips(model.network, clips)
    memories = encoding.memory.split(encoding.layout.lengths.tolist())
    together = translate_clips(model.network, clips, search)
    for clip, memory, hypothesis in zip(clips, memories, together):
        assert encode_clips(model.network, [clip]).memory.equal(memory)
        assert translate_clips(model.network, [clip], search) == [hypothesis]


@pytest.mark.parametrize("attention", ["self", "gloss"])
def test_a_stream_gets_the_same_bits_frame_by_frame_and_among_others(attention):
    model = quantised(True, attention=attention)
    clips = [torch.from_numpy(clip) for clip in networks.clips([5, 12, 13, 14, 30])]

    def run(clips, chunk):
        sessions = [Session(model.network, WaitK(2), model.spec.search()) for _ in clips]
        for session, clip in zip(sessions, clips):
            for frames in clip.split(chunk):
                advance([session] if chunk == 1 else [])
                session.push(frames)
            session.end()
        advance(sessions)
        return [session.hypothesis() for session in sessions]

    assert run(clips, chunk=100) == [run([clip], chunk=1)[0] for clip in clips]


def test_without_vnni_instructions_weights_have_seven_bits_and_sums_stay_exact():
    check = "from slt_fairseq.nn import int8; print(int8._largest_weight())"
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", check], env=environment).strip() == b"63"


def test_an_unknown_precision_is_refused():
    with pytest.raises(InputError, match="one of float32, bfloat16, int8, not 'int4'"):
        with_precision(networks.translator().network, "int4")
