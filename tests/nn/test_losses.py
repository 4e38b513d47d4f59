import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from slt_fairseq.nn import losses
from support import networks


def assert_same_with_gradient(ours, theirs, x):
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, x)[0] for loss in (ours, theirs)))


@pytest.fixture
def logits():
    return torch.randn(7, 11, generator=torch.Generator().manual_seed(0), requires_grad=True)


@pytest.mark.parametrize("smoothing", [0.0, 0.4])
def test_cross_entropy_is_torchs(logits, smoothing):
    targets = torch.arange(7)
    expected = F.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
    assert_same_with_gradient(
        losses.smoothed_cross_entropy(logits, targets, smoothing), expected, logits
    )


@pytest.mark.parametrize("tau", [1.0, 2.5])
def test_distillation_is_the_scaled_divergence_from_the_teacher(logits, tau):
    teacher = logits.detach().flip(0)
    p, q = (teacher / tau).softmax(-1), (logits / tau).softmax(-1)
    assert_same_with_gradient(
        losses.distillation(logits, teacher, tau), tau**2 * (p * (p / q).log()).sum(), logits
    )


def test_knowledge_transfer_is_the_mean_over_pairs(logits):
    sentences = torch.randn(7, 4)
    gaps = [
        F.cosine_similarity(logits[i], logits[j], 0)
        - F.cosine_similarity(sentences[i], sentences[j], 0)
        for i, j in itertools.combinations(range(7), 2)
    ]
    assert_same_with_gradient(
        losses.knowledge_transfer(logits, sentences), torch.stack(gaps).square().mean(), logits
    )
    assert losses.knowledge_transfer(logits[:1], sentences[:1]) == 0


def test_ctc_divides_by_the_gloss_count_and_skips_what_it_cannot_spell(logits):
    glosses, counts = torch.tensor([4, 5, 6, 6]), np.array([2, 0, 2])
    loss = losses.gloss_ctc(
        logits, networks.layout(4, 1, 2), glosses, counts, np.array([True, False, False])
    )
    expected = (
        F.ctc_loss(
            logits[:4].log_softmax(-1),
            glosses[:2],
            torch.tensor(4),
            torch.tensor(2),
            reduction="sum",
        )
        / 2
    )
    assert_same_with_gradient(loss, expected, logits)


def test_prediction_change_runs_from_nothing_to_everything():
    before, after = (
        torch.tensor([[50.0, 0], [50, 0], [50, 0]]),
        torch.tensor([[50.0, 0], [0, 50], [0, 0]]),
    )
    torch.testing.assert_close(
        losses.prediction_change(before, after), torch.tensor([0, 1, 1 - 0.5**0.5])
    )
