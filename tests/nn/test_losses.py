import itertools

import pytest
import torch
import torch.nn.functional as F

from slt_fairseq.nn import losses
from support import networks


def assert_same_with_gradient(ours, theirs, x):
    torch.testing.assert_close(ours, theirs)
    [our_gradient] = torch.autograd.grad(3 * ours, x)
    [their_gradient] = torch.autograd.grad(3 * theirs, x)
    torch.testing.assert_close(our_gradient, their_gradient)


@pytest.fixture
def logits():
    return torch.randn(7, 11, generator=torch.Generator().manual_seed(0), requires_grad=True)


@pytest.mark.parametrize("smoothing", [0.0, 0.4])
def test_smoothing_spreads_its_share_over_the_vocabulary(logits, smoothing):
    targets = torch.arange(7)
    wanted = (1 - smoothing) * F.one_hot(targets, 11) + smoothing / 11
    expected = -(wanted * logits.log_softmax(-1)).sum()
    loss = losses.smoothed_cross_entropy(logits, targets, smoothing)
    assert_same_with_gradient(loss, expected, logits)


@pytest.mark.parametrize("tau", [1.0, 2.5])
def test_distillation_is_the_scaled_divergence_from_the_teacher(logits, tau):
    teacher = logits.detach().flip(0)
    p = (teacher / tau).softmax(-1)
    q = (logits / tau).softmax(-1)
    expected = tau**2 * (p * (p / q).log()).sum()
    assert_same_with_gradient(losses.distillation(logits, teacher, tau), expected, logits)


def test_knowledge_transfer_is_the_mean_over_pairs(logits):
    sentences = torch.randn(7, 4)
    gaps = []
    for i, j in itertools.combinations(range(7), 2):
        of_clips = F.cosine_similarity(logits[i], logits[j], 0)
        of_sentences = F.cosine_similarity(sentences[i], sentences[j], 0)
        gaps.append(of_clips - of_sentences)
    expected = torch.stack(gaps).square().mean()
    assert_same_with_gradient(losses.knowledge_transfer(logits, sentences), expected, logits)
    assert losses.knowledge_transfer(logits[:1], sentences[:1]) == 0


def test_ctc_divides_by_the_label_count_and_skips_what_it_cannot_spell(logits):
    steps = networks.layout(4, 1, 2)
    labels = torch.tensor([4, 6, 6, 6])
    counts = networks.layout(2, 0, 2)
    assert losses.can_spell(steps, labels, counts).tolist() == [True, False, False]
    log_probs = logits[:4].log_softmax(-1)
    first = F.ctc_loss(log_probs, labels[:2], torch.tensor(4), torch.tensor(2), reduction="sum")
    assert_same_with_gradient(losses.ctc(logits, steps, labels, counts), first / 2, logits)


def test_prediction_change_runs_from_nothing_to_everything():
    before = torch.tensor([[50.0, 0], [50, 0], [50, 0]])
    after = torch.tensor([[50.0, 0], [0, 50], [0, 0]])
    expected = torch.tensor([0, 1, 1 - 0.5**0.5])
    torch.testing.assert_close(losses.prediction_change(before, after), expected)
