"""R-Drop: two passes with different dropout, and their divergence."""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from omegaconf import OmegaConf

from slt_fairseq.criterions.base import Pass
from slt_fairseq.criterions.ctc_distillation import CtcDistillation
from slt_fairseq.criterions.label_smoothed_kt import LabelSmoothedKT
from slt_fairseq.criterions.prefix_distillation import PrefixDistillation, PrefixDistillationConfig
from slt_fairseq.data.batch import Batch, pack_symbols
from slt_fairseq.nn import losses
from support import networks

CASES = {
    "offline": (LabelSmoothedKT, {"ctc_head": "auto"}),
    "wait-k": (CtcDistillation, {"simultaneous": True}),
    "adaptive": (PrefixDistillation, {"simultaneous": True, "change_head": True}),
}
NO_DROPOUT = {"dropout": 0.0, "decoder_dropout": 0.0, "embed_dropout": 0.0}


def criterion(kind, weight):
    config = OmegaConf.structured(PrefixDistillationConfig(rdrop_weight=weight, kt_weight=0))
    return kind(config, SimpleNamespace(is_training=True, teacher=None)).train()


def batch(waitk):
    lengths = [9, 14]
    frames = torch.cat([torch.from_numpy(clip) for clip in networks.clips(lengths)])
    sample = {
        "net_input": {"frames": frames, "lengths": torch.tensor(lengths).numpy()},
        "text": pack_symbols([[4, 5, 6, 2], [7, 5, 4, 8, 6, 2]]),
        "glosses": pack_symbols([[4, 5], [6, 4, 5]]),
        "waitk": waitk,
    }
    return Batch.of(sample)


def test_the_divergence_and_its_gradient_equal_the_two_kl_terms():
    torch.manual_seed(0)
    first = torch.randn(5, 7, requires_grad=True)
    second = (3 + torch.randn(5, 7)).requires_grad_()
    p = first.log_softmax(-1)
    q = second.log_softmax(-1)
    forward = F.kl_div(p, q, reduction="sum", log_target=True)
    backward = F.kl_div(q, p, reduction="sum", log_target=True)
    expected = (forward + backward) / 2
    found = losses.symmetric_divergence(first, second)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, (first, second)), torch.autograd.grad(expected, (first, second))
    )


@pytest.mark.parametrize("case", CASES)
def test_without_dropout_it_changes_nothing(case):
    kind, settings = CASES[case]
    network = networks.translator(**settings, **NO_DROPOUT).network.train()
    clips = batch(None if case == "offline" else 1)
    torch.manual_seed(1)
    plain, _ = criterion(kind, 0.0)._loss(network, clips)
    torch.manual_seed(1)
    doubled, log = criterion(kind, 5.0)._loss(network, clips)
    assert log["rdrop_loss"] == 0
    torch.testing.assert_close(doubled, plain)


def test_the_loss_is_the_mean_of_two_passes_plus_their_weighted_divergence():
    network = networks.translator(dropout=0.3).network.train()
    clips = batch(None)
    torch.manual_seed(1)
    logits = [Pass.of(network, clips).logits for _ in range(2)]
    entropies = [losses.smoothed_cross_entropy(each, clips.text.symbols, 0.4) for each in logits]
    divergence = losses.symmetric_divergence(*logits)
    torch.manual_seed(1)
    loss, _ = criterion(LabelSmoothedKT, 3.0)._loss(network, clips)
    assert divergence > 0.01
    torch.testing.assert_close(loss, sum(entropies) / 2 + 3 * divergence)
