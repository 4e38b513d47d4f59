"""The terms of both papers' losses. Each is summed over the batch, unless it says otherwise."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.text.symbols import BLANK


def smoothed_cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """logits: (tokens, vocabulary). The same as torch's, with a third of the passes over memory."""
    return _SmoothedCrossEntropy.apply(logits, targets, smoothing)


class _SmoothedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        log_probs = logits.float().log_softmax(-1)
        ctx.save_for_backward(log_probs, targets)
        ctx.smoothing = smoothing
        return (
            -(1 - smoothing) * log_probs.gather(1, targets[:, None]).sum()
            - smoothing * log_probs.mean(-1).sum()
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        log_probs, targets = ctx.saved_tensors
        error = log_probs.exp().sub_(ctx.smoothing / log_probs.shape[1])
        error.scatter_add_(
            1, targets[:, None], error.new_full((len(targets), 1), ctx.smoothing - 1)
        )
        return error.mul_(grad), None, None


def similarity_gaps(clips: Tensor, sentences: Tensor) -> Tensor:
    """cos(e_i, e_j) - cos(s_i, s_j) above the diagonal, and zero elsewhere. Both are (batch, any width)."""
    with torch.autocast("cuda" if clips.is_cuda else "cpu", enabled=False):
        e, s = F.normalize(clips.float(), dim=1), F.normalize(sentences.float(), dim=1)
        return (e @ e.T - s @ s.T).triu(1)


def knowledge_transfer(clips: Tensor, sentences: Tensor) -> Tensor:
    """The mean squared gap over the batch's pairs; zero for one clip."""
    return similarity_gaps(clips, sentences).square().sum() / max(
        len(clips) * (len(clips) - 1) // 2, 1
    )


def gloss_ctc(
    logits: Tensor, steps: Layout, glosses: Tensor, counts: np.ndarray, usable: np.ndarray
) -> Tensor:
    """Each usable clip's loss, divided by its count of glosses. logits: (steps, gloss vocabulary)."""
    log_probs = steps.pad(logits.float().log_softmax(-1)).transpose(0, 1)
    losses = F.ctc_loss(
        log_probs,
        glosses,
        steps.lengths.tolist(),
        counts.tolist(),
        BLANK,
        "none",
        zero_infinity=True,
    )
    return (losses * on_device((usable / np.maximum(counts, 1)).astype("f4"), logits.device)).sum()


def distillation(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """τ² · KL(teacher ‖ student), from (tokens, vocabulary) logits. The teacher gets no gradient."""
    if temperature != 1:
        student, teacher = student.float() / temperature, teacher.float() / temperature
    return temperature**2 * _Divergence.apply(student, teacher.detach())


class _Divergence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, student: Tensor, teacher: Tensor) -> Tensor:
        student, teacher = student.float().log_softmax(-1), teacher.float().log_softmax(-1)
        target = teacher.exp()
        ctx.save_for_backward(student, target)
        return teacher.sub_(student).mul_(target).sum()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        student, target = ctx.saved_tensors
        return student.exp().sub_(target).mul_(grad), None


@torch.no_grad()
def prediction_change(before: Tensor, after: Tensor) -> Tensor:
    """The cosine distance of two distributions, from (tokens, vocabulary) logits. Returns (tokens,), from 0 to 1."""
    p, q = before.float().softmax(-1), after.float().softmax(-1)
    lengths = torch.linalg.vector_norm(p, dim=-1) * torch.linalg.vector_norm(q, dim=-1)
    return (1 - p.mul_(q).sum(-1) / lengths).clamp_(0, 1)
