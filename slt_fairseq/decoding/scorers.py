"""Scorers rate every token that could come next. The beam search drives one, which may be a mix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.decoder import Decoder, DecoderState
from slt_fairseq.nn.layout import on_device
from slt_fairseq.text.symbols import BOS, PAD, UNK

# For a token's position: how many steps of the source it sees, as (clips or 1, 1), or None for all.
# It may depend on the position only where the clips have no prefixes, and so share one.
Horizon = Callable[[int], Tensor | None]


@dataclass(frozen=True)
class Frontier:
    """The unfinished hypotheses of the clips that are still searched."""

    positions: np.ndarray  # (clips,), of the token to be scored
    clips: np.ndarray  # (clips,), their places in the batch that the search began with
    previous: np.ndarray  # (clips, hypotheses), the last token of each
    parents: np.ndarray | None  # (clips, hypotheses), in the frontier before; None at the start
    ancestry: np.ndarray | None  # (clips, hypotheses, cache entries); None if each sees them all


class Scorer(Protocol):
    def log_probs(self, frontier: Frontier) -> Tensor:
        """(clips · hypotheses, vocabulary), none above 0. The caller may change the tensor."""

    def keep(self, rows: np.ndarray) -> None:
        """Forget all but these clips of the last frontier."""


def next_log_probs(decoder: Decoder, states: Tensor) -> Tensor:
    """(rows, width) → (rows, vocabulary), with the tokens that are never text ruled out."""
    log_probs = decoder.output(states).float().log_softmax(-1)
    return log_probs.index_fill_(1, _never_text(log_probs.device), -math.inf)


@cache
def _never_text(device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor([BOS, PAD, UNK], device=device)


class DecoderScorer:
    """The attention decoder's own probabilities. `state` holds the source, and any prefix."""

    def __init__(
        self, decoder: Decoder, state: DecoderState, horizon: Horizon | None = None
    ) -> None:
        self._decoder = decoder
        self._state = state
        self._horizon = horizon
        self._device = state.source[0].pairs.device

    def log_probs(self, frontier: Frontier) -> Tensor:
        history = Sight()
        if frontier.ancestry is not None:
            history = Sight(allowed=on_device(frontier.ancestry, self._device))
        previous = on_device(frontier.previous, self._device)
        sight = self._source_sight(frontier)
        positions = frontier.positions.repeat(previous.shape[1])
        states = self._decoder.step(self._state, previous, positions, history, sight)
        return next_log_probs(self._decoder, states)

    def keep(self, rows: np.ndarray) -> None:
        self._state.keep(on_device(rows, self._device))

    def _source_sight(self, frontier: Frontier) -> Sight:
        if self._horizon is None:
            return Sight()
        reach = self._horizon(int(frontier.positions[0]))
        if reach is not None and len(reach) > len(frontier.clips):
            reach = reach.index_select(0, on_device(frontier.clips, self._device))
        return Sight(reach)


class EnsembleScorer:
    """The mean of its members' probabilities, as in fairseq's ensembles."""

    def __init__(self, members: Sequence[Scorer]) -> None:
        self._members = members

    def log_probs(self, frontier: Frontier) -> Tensor:
        votes = [member.log_probs(frontier) for member in self._members]
        if len(votes) == 1:
            return votes[0]
        return torch.stack(votes).logsumexp(0) - math.log(len(votes))

    def keep(self, rows: np.ndarray) -> None:
        for member in self._members:
            member.keep(rows)
