"""Beam search over any scorer, with GNMT's length penalty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.decoding.scorers import Frontier, Scorer
from slt_fairseq.text.symbols import BOS, EOS

MAX_BEAM = 100
MAX_CONSENSUS = 256


@dataclass(frozen=True)
class Search:
    """How to search. `ModelSpec.search` gives a checkpoint's own."""

    beam: int = 5
    lenpen: float = 1.0  # α in ((5 + n) / 6)^α; 0 is no penalty
    max_len: int = 200  # tokens, not counting the end of the sentence
    min_len: int = 1
    nbest: int = 1
    ctc_weight: float = 0.0  # the CTC head's share of each token's score
    spelling: tuple[int, ...] = field(default=(), repr=False)  # each token's CTC symbol
    glosses: bool = False  # search the CTC head's glosses, and leave out the decoder
    consensus: int = 0  # draw this many sentences and choose among them, in place of a beam

    def __post_init__(self) -> None:
        if isinstance(self.nbest, int) and self.nbest > MAX_BEAM:
            raise InputError(f"--nbest can be at most {MAX_BEAM}, not {self.nbest}.")
        if not isinstance(self.beam, int | np.integer) or not 1 <= self.beam <= MAX_BEAM:
            raise InputError(
                f"the beam must be a whole number from 1 to {MAX_BEAM}, not {self.beam!r}."
            )
        if not isinstance(self.nbest, int | np.integer) or not 1 <= self.nbest <= self.beam:
            raise InputError(f"--nbest must be from 1 to the beam, {self.beam}, not {self.nbest}.")
        draws = self.consensus
        if not isinstance(draws, int | np.integer) or not (
            draws == 0 or 2 <= draws <= MAX_CONSENSUS
        ):
            raise InputError(
                f"--consensus is a number of draws from 2 to {MAX_CONSENSUS}, such as 128, "
                f"or 0 for a beam search, not {draws!r}."
            )
        if not 0 <= self.lenpen <= 10:
            raise InputError(
                "the length penalty must be from 0 (none, the papers' -1) to 10, "
                f"not {self.lenpen}."
            )
        if not 0 <= self.min_len <= self.max_len:
            raise InputError(
                f"the least length, {self.min_len}, must be from 0 to the greatest, {self.max_len}."
            )
        if not 0 <= self.ctc_weight <= 1:
            raise InputError(f"the CTC weight must be from 0 to 1, not {self.ctc_weight}.")

    def penalty(self, length: int | np.ndarray) -> Any:
        """What a sum of log-probabilities is divided by (Wu et al., 2016, section 7)."""
        return ((5 + length) / 6) ** self.lenpen

    def keep_to_lengths(self, log_probs: Tensor, frontier: Frontier) -> None:
        """Rule out, in place, the tokens that would make a sentence too short or too long."""
        width = frontier.previous.shape[1]
        for clip, position in enumerate(frontier.positions.tolist()):
            rows = slice(clip * width, (clip + 1) * width)
            if position < self.min_len:
                log_probs[rows, EOS] = -math.inf
            if position == self.max_len:
                log_probs[rows, EOS + 1 :] = -math.inf


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # ends with EOS
    log_probs: list[float]  # one a token
    score: float
    spans: tuple[tuple[int, int], ...] = ()  # of glosses: each one's first frame, and its end


def beam_search(
    scorer: Scorer, batch: int, search: Search, prefixes: Sequence[Sequence[int]] = ()
) -> list[list[Hypothesis]]:
    """The best hypotheses of each of `batch` clips, best first.

    They continue each clip's prefix, and do not include it. The scorer already holds the prefixes.
    """
    beams = _Beams(search, prefixes or [()] * batch)
    while True:
        frontier = beams.frontier()
        log_probs = scorer.log_probs(frontier)
        search.keep_to_lengths(log_probs, frontier)
        # With one more than the beam, a hypothesis can fill it even if one option is to end.
        best, tokens = log_probs.topk(min(search.beam + 1, log_probs.shape[1]))
        going_on = beams.advance(best.cpu().numpy(), tokens.cpu().numpy())
        if not going_on.any():
            break
        if not going_on.all():
            scorer.keep(np.flatnonzero(going_on))
    return [found[: search.nbest] for found in beams.finished]


class _Candidates(NamedTuple):
    """Hypotheses that are one token longer. Each field is (clips, candidates), best first."""

    parents: np.ndarray
    tokens: np.ndarray
    log_probs: np.ndarray  # of that token
    totals: np.ndarray  # of all tokens


class _Beams:
    """The book-keeping of a search, on the host. Arrays are (clips still searched, hypotheses, …).

    The decoder's cache entries are never moved. Each step appends one for each hypothesis, and
    `ancestry` marks those that a hypothesis descends from.
    """

    def __init__(self, search: Search, prefixes: Sequence[Sequence[int]]) -> None:
        batch = len(prefixes)
        self.search = search
        self.clips = np.arange(batch)
        self.lengths = np.array([len(prefix) for prefix in prefixes])  # in tokens, with the prefix
        self.previous = np.array([[prefix[-1] if prefix else BOS] for prefix in prefixes])
        self.parents: np.ndarray | None = None
        # The caches are padded to the longest prefix. The first step's entry follows that.
        self.ancestry = np.arange(self.lengths.max() + 1) < self.lengths[:, None, None]
        self.ancestry[..., -1] = True
        self._sees_every_entry = search.beam == 1 and self.ancestry.all()
        self.totals = np.zeros((batch, 1))
        self.tokens = np.zeros((batch, 1, 0), np.int64)
        self.log_probs = np.zeros((batch, 1, 0))
        # These three have an entry for every clip, whether or not it is still searched.
        self.finished: list[list[Hypothesis]] = [[] for _ in range(batch)]
        self.ended = np.zeros(batch, np.int64)  # how many have finished
        self.to_beat = np.full(batch, -math.inf)  # the score of the n-th best of them

    def frontier(self) -> Frontier:
        ancestry = None if self._sees_every_entry else self.ancestry
        return Frontier(self.lengths, self.clips, self.previous, self.parents, ancestry)

    def advance(self, log_probs: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Take each hypothesis's best next tokens, (clips · hypotheses, options).

        Returns (clips,), True where the search goes on.
        """
        beam = self.search.beam
        self.lengths = self.lengths + 1
        candidates = self._rank(log_probs, tokens)
        ends = candidates.tokens == EOS
        finishes = ends & (candidates.totals > -math.inf)
        for row, rank in zip(*np.nonzero(finishes[:, :beam])):
            self._finish(candidates, row, rank)
        candidates.totals[ends] = -math.inf
        going_on = self._can_win(candidates.totals.max(1))
        rows = np.flatnonzero(going_on)[:, None]
        ranks = np.argsort(ends[going_on], kind="stable")[:, :beam]
        survivors = _Candidates(*(part[rows, ranks] for part in candidates))
        self._grow(rows, survivors)
        return going_on

    def _rank(self, log_probs: np.ndarray, tokens: np.ndarray) -> _Candidates:
        """Twice a beam's worth for each clip, of which at most half can be ends."""
        batch = len(self.clips)
        options = tokens.shape[1]
        log_probs = log_probs.reshape(batch, -1)
        tokens = tokens.reshape(batch, -1)
        totals = self.totals.repeat(options, 1) + log_probs
        order = np.argsort(-totals, kind="stable")[:, : 2 * self.search.beam]
        ranked = (np.arange(batch)[:, None], order)
        return _Candidates(order // options, tokens[ranked], log_probs[ranked], totals[ranked])

    def _finish(self, candidates: _Candidates, row: int, rank: int) -> None:
        parent = candidates.parents[row, rank]
        tokens = [*self.tokens[row, parent].tolist(), EOS]
        log_probs = [*self.log_probs[row, parent].tolist(), float(candidates.log_probs[row, rank])]
        score = float(candidates.totals[row, rank]) / self.search.penalty(int(self.lengths[row]))
        clip = self.clips[row]
        found = self.finished[clip]
        found.append(Hypothesis(tokens, log_probs, score))
        found.sort(key=lambda hypothesis: -hypothesis.score)
        self.ended[clip] += 1
        if len(found) >= self.search.nbest:
            self.to_beat[clip] = found[self.search.nbest - 1].score

    def _can_win(self, best_total: np.ndarray) -> np.ndarray:
        """Whether each clip's best open hypothesis may still beat the finished ones.

        Until a beam's worth has ended, it may count on any length's penalty; then only on its own.
        """
        search = self.search
        is_patient = self.ended[self.clips] < search.beam
        penalty = search.penalty(np.where(is_patient, search.max_len + 1, self.lengths))
        return np.asarray(best_total / penalty > self.to_beat[self.clips])

    def _grow(self, rows: np.ndarray, survivors: _Candidates) -> None:
        """Make the survivors the hypotheses. rows: (clips that go on, 1)."""
        lineage = (rows, survivors.parents)
        batch, width = survivors.parents.shape
        own_entry = np.broadcast_to(np.eye(width, dtype=bool), (batch, width, width))
        self.ancestry = np.concatenate([self.ancestry[lineage], own_entry], -1)
        self.tokens = _appended(self.tokens[lineage], survivors.tokens)
        self.log_probs = _appended(self.log_probs[lineage], survivors.log_probs)
        self.previous = survivors.tokens
        self.parents = survivors.parents
        self.totals = survivors.totals
        self.clips = self.clips[rows[:, 0]]
        self.lengths = self.lengths[rows[:, 0]]


def _appended(sequences: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.concatenate([sequences, values[..., None]], -1)
