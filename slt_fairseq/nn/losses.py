"""The terms of both papers' losses. Each is summed over the batch, unless it says otherwise."""

import torch
import torch.nn.functional as F
from torch import Tensor

from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.precision import full_precision
from slt_fairseq.nn.timeline import earlier
from slt_fairseq.text.symbols import BLANK


def smoothed_cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """logits: (tokens, vocabulary). targets: (tokens,)."""
    return F.cross_entropy(logits.float(), targets, reduction="sum", label_smoothing=smoothing)


def similarity_gaps(clips: Tensor, sentences: Tensor) -> Tensor:
    """cos(e_i, e_j) - cos(s_i, s_j) above the diagonal, and zero elsewhere.

    Both are (batch, any width). Returns (batch, batch).
    """
    with full_precision(clips):
        e = F.normalize(clips.float(), dim=1)
        s = F.normalize(sentences.float(), dim=1)
        return (e @ e.T - s @ s.T).triu(1)


def knowledge_transfer(clips: Tensor, sentences: Tensor) -> Tensor:
    """The mean squared gap over the batch's pairs (GASLT, section 4.3). It is zero for one clip."""
    pairs = len(clips) * (len(clips) - 1) // 2
    return similarity_gaps(clips, sentences).square().sum() / max(pairs, 1)


def can_spell(steps: Layout, labels: Tensor, counts: Layout) -> Tensor:
    """(batch,): whether a clip has labels, and a step for each and for a blank between repeats."""
    is_repeat = counts.pad(labels == earlier(labels, counts))[:, 1:]
    needed = counts.sizes[:, 0] + is_repeat.sum(1)
    return (needed > 0) & (needed <= steps.sizes[:, 0])


def ctc(logits: Tensor, steps: Layout, labels: Tensor, counts: Layout) -> Tensor:
    """Each clip's CTC loss, divided by its count of labels (SimulSLT, section 3.7).

    logits: (steps, vocabulary). labels: (labels of all clips,), laid out as `counts`.
    A clip that has no labels, or too few steps for them, adds nothing.
    """
    log_probs = steps.pad(logits.float().log_softmax(-1)).transpose(0, 1)
    clip_losses = F.ctc_loss(
        log_probs,
        labels,
        steps.lengths.tolist(),
        counts.lengths.tolist(),
        BLANK,
        reduction="none",
        zero_infinity=True,
    )
    sizes = counts.sizes[:, 0]
    return (clip_losses * (sizes > 0) / sizes.clamp_min(1)).sum()


def quantity(weights: Tensor, glosses: Layout) -> Tensor:
    """The squared gap between a clip's summed weights and its gloss count (SimulSLT, section 3.7).

    weights: (batch, steps). A clip without glosses adds nothing.
    """
    counts = glosses.sizes[:, 0]
    gaps = weights.sum(1) - counts
    return (gaps.square() * (counts > 0)).sum()


def distillation(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """τ² · KL(teacher ‖ student), from (tokens, vocabulary) logits (SimulSLT, section 3.6).

    The teacher gets no gradient.
    """
    predicted = (student.float() / temperature).log_softmax(-1)
    target = (teacher.detach().float() / temperature).log_softmax(-1)
    return temperature**2 * F.kl_div(predicted, target, reduction="sum", log_target=True)


def symmetric_divergence(first: Tensor, second: Tensor) -> Tensor:
    """(KL(p ‖ q) + KL(q ‖ p)) / 2, from (tokens, vocabulary) logits (R-Drop, Liang et al., 2021).

    That is Σ (p - q)(log p - log q) / 2. As p - q sums to zero, logits can stand for the logs.
    """
    first = first.float()
    second = second.float()
    gaps = first.softmax(-1) - second.softmax(-1)
    return (gaps * (first - second)).sum() / 2


@torch.no_grad()
def prediction_change(before: Tensor, after: Tensor) -> Tensor:
    """The cosine distance of two distributions, from (tokens, vocabulary) logits.

    Returns (tokens,), from 0 to 1.
    """
    p = before.float().softmax(-1)
    q = after.float().softmax(-1)
    lengths = torch.linalg.vector_norm(p, dim=-1) * torch.linalg.vector_norm(q, dim=-1)
    cosines = (p * q).sum(-1) / lengths
    return (1 - cosines).clamp(0, 1)
