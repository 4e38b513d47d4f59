"""Beam search with GNMT's length penalty."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.decoder import Decoder, DecoderState
from slt_fairseq.nn.layout import on_device
from slt_fairseq.nn.network import Encoding
from slt_fairseq.text.symbols import BOS, EOS, PAD, UNK

MAX_BEAM = 100


@dataclass(frozen=True)
class Search:
    beam: int = 5
    lenpen: float = 1.0  # α in ((5 + n) / 6)^α; 0 is no penalty
    max_len: int = 200  # tokens, not counting the end of the sentence
    min_len: int = 1
    nbest: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.beam, int | np.integer) or not 1 <= self.beam <= MAX_BEAM:
            raise InputError(
                f"the beam must be a whole number from 1 to {MAX_BEAM}, not {self.beam!r}."
            )
        if not 1 <= self.nbest <= self.beam:
            raise InputError(f"--nbest must be from 1 to the beam, {self.beam}, not {self.nbest}.")
        if not 0 <= self.lenpen <= 10:
            raise InputError(
                f"the length penalty must be from 0 (none, the papers' -1) to 10, not {self.lenpen}."
            )
        if not 0 <= self.min_len <= self.max_len:
            raise InputError(
                f"the least length, {self.min_len}, must be from 0 to the greatest, {self.max_len}."
            )

    def penalty(self, length: int) -> float:
        return float(((5 + length) / 6) ** self.lenpen)


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # ends with EOS
    log_probs: list[float]  # one a token
    score: float


def next_log_probs(decoder: Decoder, states: Tensor) -> Tensor:
    """(rows, width) → (rows, vocabulary), with the tokens that are never text ruled out."""
    log_probs = decoder.output(states).float().log_softmax(-1)
    log_probs[:, BOS : PAD + 1] = -math.inf
    log_probs[:, UNK] = -math.inf
    return log_probs


def search_clips(decoder: Decoder, encoding: Encoding, search: Search) -> list[list[Hypothesis]]:
    """The best hypotheses of each clip, best first. Under wait-k masks this can revise words, so it is no stream."""
    state = decoder.new_state()
    decoder.read(state, encoding.memory, encoding.layout)
    device = encoding.memory.device

    def horizon(position: int) -> Tensor | None:
        return encoding.sight(torch.full((1,), position, device=device)).horizon

    return beam_search(decoder, state, search, horizon)


def beam_search(
    decoder: Decoder,
    state: DecoderState,
    search: Search,
    horizon: Callable[[int], Tensor | None] = lambda position: None,
    prefix: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """Continue after `prefix`, which the state already holds. `horizon` limits the source seen at a position."""
    source = state.source[0].pairs
    device, beams = source.device, _Beams(source.shape[1], search, prefix)
    for position in range(len(prefix), search.max_len + 1):
        reach = horizon(position)
        if reach is not None and len(reach) > len(beams.clips):
            reach = reach.index_select(0, on_device(beams.clips, device))
        history = Sight(allowed=on_device(beams.ancestry, device) if search.beam > 1 else None)
        previous = on_device(beams.previous, device)
        log_probs = next_log_probs(
            decoder, decoder.step(state, previous, position, history, Sight(reach))
        )
        if position < search.min_len:
            log_probs[:, EOS] = -math.inf
        if position == search.max_len:
            log_probs[:, EOS + 1 :] = -math.inf
        going_on = beams.advance(*_best_tokens(log_probs, search.beam + 1), position + 1)
        if not going_on.any():
            break
        if not going_on.all():
            state.keep(on_device(np.flatnonzero(going_on), device))
    return [found[: search.nbest] for found in beams.finished]


def _best_tokens(log_probs: Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, tokens = log_probs.topk(min(count, log_probs.shape[1]))
    return values.cpu().numpy(), tokens.cpu().numpy()


class _Beams:
    """The book-keeping of a search, on the host. Arrays are (clips still searched, hypotheses, …).

    Cache entries are never moved: each step appends one a hypothesis, and `ancestry` marks those that it descends from.
    """

    def __init__(self, batch: int, search: Search, prefix: Sequence[int]) -> None:
        self.search = search
        self.clips = np.arange(batch)
        self.finished: list[list[Hypothesis]] = [[] for _ in range(batch)]
        self.previous = np.full((batch, 1), prefix[-1] if prefix else BOS)
        self.ancestry = np.ones((batch, 1, len(prefix) + 1), bool)
        self.totals = np.zeros((batch, 1))
        self.tokens = np.zeros((batch, 1, 0), np.int64)
        self.log_probs = np.zeros((batch, 1, 0))
        self.to_beat = np.full(batch, -math.inf)  # the score of the n-th best finished hypothesis
        self.ended = np.zeros(batch, np.int64)

    def advance(self, log_probs: np.ndarray, tokens: np.ndarray, length: int) -> np.ndarray:
        """Take each hypothesis's best continuations, (rows, options). Returns which clips go on."""
        search, batch, options = self.search, len(self.clips), tokens.shape[1]
        rows = np.arange(batch)[:, None]
        log_probs, tokens = log_probs.reshape(batch, -1), tokens.reshape(batch, -1)
        totals = self.totals.repeat(options, 1) + log_probs
        ranked = np.argsort(-totals, kind="stable")[:, : 2 * search.beam]
        totals, ends = totals[rows, ranked], tokens[rows, ranked] == EOS
        for row, rank in zip(
            *np.nonzero(ends[:, : search.beam] & (totals[:, : search.beam] > -math.inf))
        ):
            choice = ranked[row, rank]
            self._finish(
                row,
                choice // options,
                log_probs[row, choice],
                totals[row, rank] / search.penalty(length),
            )
        ranks = np.argsort(ends, kind="stable")[:, : search.beam]
        totals = np.where(ends, -math.inf, totals)[rows, ranks]
        going_on = self._can_win(totals[:, 0], length)
        rows, choices = rows[going_on], ranked[rows, ranks][going_on]
        parents = choices // options
        own = np.broadcast_to(
            np.eye(choices.shape[1], dtype=bool), (*choices.shape, choices.shape[1])
        )
        self.previous, self.totals = tokens[rows, choices], totals[going_on]
        self.ancestry = np.concatenate([self.ancestry[rows, parents], own], -1)
        self.tokens = np.concatenate([self.tokens[rows, parents], self.previous[..., None]], -1)
        self.log_probs = np.concatenate(
            [self.log_probs[rows, parents], log_probs[rows, choices][..., None]], -1
        )
        self.clips = self.clips[going_on]
        return going_on

    def _finish(self, row: int, parent: int, log_prob: float, score: float) -> None:
        clip = self.clips[row]
        found = self.finished[clip]
        tokens, log_probs = self.tokens[row, parent].tolist(), self.log_probs[row, parent].tolist()
        found.append(Hypothesis([*tokens, EOS], [*log_probs, float(log_prob)], float(score)))
        found.sort(key=lambda hypothesis: -hypothesis.score)
        self.ended[clip] += 1
        if len(found) >= self.search.nbest:
            self.to_beat[clip] = found[self.search.nbest - 1].score

    def _can_win(self, best_total: np.ndarray, length: int) -> np.ndarray:
        """Until a beam's worth has ended, a hypothesis may count on any length's penalty; then only on its own."""
        search = self.search
        patient = self.ended[self.clips] < search.beam
        penalty = np.where(patient, search.penalty(search.max_len + 1), search.penalty(length))
        return np.asarray(best_total / penalty > self.to_beat[self.clips])
