"""What a GPU would show, without one: tensors on the wrong device, and half precision."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from slt_fairseq.common import keypoints
from slt_fairseq.nn.attention import Sight
from support import networks, steps

NOISY = {"standardize": True, "feature_noise": 0.1, "clip_noise": 0.1, "token_dropout": 0.1}
FEATURES = {"pool_frames": 2, "velocities": True, "origin_columns": "2,3", **NOISY}
POINTS = {"points": keypoints.holistic(), "pool_frames": 2, "conv_steps": 3, **NOISY}
SETUPS = {
    "gaslt": ("label_smoothed_kt", {"ctc_head": "auto", **FEATURES}),
    "key points": ("label_smoothed_kt", {"ctc_head": "text", **POINTS}),
    "bigbird": ("label_smoothed_kt", {"attention": "bigbird", "sentence_pooling": "cls"}),
    "simulslt": ("ctc_distillation", {"simultaneous": True, "gloss_decoder": "bidirectional"}),
    "adaptive": ("prefix_distillation", {"simultaneous": True, "change_head": True}),
}


class OneDevice(TorchDispatchMode):
    """Raises where CUDA would. Like CUDA, it lets a single number stay on the host."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        devices = {tensor.device.type for tensor in tensors if tensor.ndim}
        assert len(devices) <= 1, f"{operation} mixes devices"
        return operation(*args, **(kwargs or {}))


def step(setup, prepare, device="cpu", lengths=steps.LENGTHS):
    """prepare: what to do to the network and to its teacher first."""
    criterion, settings = SETUPS[setup]
    network = prepare(networks.translator(**settings).network).train()
    teacher = prepare(networks.translator().network)
    clips = networks.clips(lengths)
    if "points" in settings:
        clips = networks.point_clips(settings["points"], lengths)
    batch = steps.sample(clips, steps.TEXTS[: len(clips)], steps.GLOSSES[: len(clips)], device)
    with OneDevice():
        loss, _ = steps.loss_and_log(criterion, network, batch, teacher, kt_weight=1)
        loss.backward()
    return network


def test_the_check_notices_a_tensor_on_the_host():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(3, device="meta").index_select(0, torch.tensor([0]))


@pytest.mark.parametrize("setup", SETUPS)
def test_an_update_stays_on_its_device_and_reads_nothing_back(setup, monkeypatch):
    def ctc_loss(log_probs, labels, *_, **__):  # torch has none for the meta device
        return log_probs.sum((0, 2)) + labels[:1]

    monkeypatch.setattr(F, "ctc_loss", ctc_loss)
    network = step(setup, lambda network: network.to("meta"), "meta")  # any read raises there
    assert all(weight.grad.is_meta for weight in network.parameters())


@pytest.mark.parametrize("settings", [FEATURES, POINTS], ids=["features", "key points"])
@torch.no_grad()
def test_the_steps_of_inference_stay_on_their_device(settings):
    network = networks.translator(**settings).network.to("meta")
    frames = torch.empty(9, network.sizes.feature_width, device="meta")
    with OneDevice():
        x, layout = network.encoder.frames.extend([frames[:2]], [frames[2:]])
        state = network.decoder.new_state()
        network.decoder.read(state, network.encoder.stack(x, layout, Sight()), layout)
        previous = torch.zeros(1, 1, dtype=torch.int64, device="meta")
        assert network.decoder.step(
            state, previous, np.zeros(previous.numel(), int), Sight(), Sight()
        ).is_meta


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("precision", ["half", "autocast", "one frame"])
def test_training_is_finite_in_reduced_precision_and_on_one_frame(setup, precision):
    prepare = torch.nn.Module.half if precision == "half" else torch.nn.Module.float
    lengths = (1,) if precision == "one frame" else steps.LENGTHS
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "autocast"):
        network = step(setup, prepare, lengths=lengths)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_statistics_survive_half_precision(dtype):
    front_end = networks.translator(standardize=True).network.encoder.frames.to(dtype).train()
    frames = 300 * torch.randn(500, networks.WIDTH) + 1000  # a variance beyond float16
    layout = networks.layout(len(frames))
    for _ in range(80):
        trained, _ = front_end(frames, layout)
    front_end.to(dtype).eval()
    torch.testing.assert_close(front_end.scale.running_var, frames.var(0), rtol=1e-3, atol=0)
    torch.testing.assert_close(front_end(frames, layout)[0], trained, atol=0.05, rtol=0.02)
