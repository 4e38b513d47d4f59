"""Choosing the translation that agrees most with the model's others (minimum Bayes risk).

A beam finds the likeliest sentence. Where many wordings are about as likely, the one that shares
the most with the rest is closer to the reference on average.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from slt_fairseq.decoding.beam import Hypothesis, Search
from slt_fairseq.decoding.scorers import Frontier, Scorer
from slt_fairseq.text.symbols import BOS, EOS

# These three were chosen on the dev set of PHOENIX-2014T's gloss to text.
_TEMPERATURE = 0.8
_LEAST_PROBABILITY = 0.005  # label smoothing leaves much of the weight on tokens below this
_TOKEN_COST = 0.07  # without it the longest draw wins, having the most to match

_ORDERS = 4  # of n-grams, as in BLEU


class Draw(NamedTuple):
    hypothesis: Hypothesis
    times: int  # how often it was drawn


def consensus_search(scorer: Scorer, search: Search) -> list[Hypothesis]:
    """The best hypotheses of the one clip that the scorer holds. A score is an agreement."""
    draws = draw_sentences(scorer, search)
    sentences = [draw.hypothesis.tokens[:-1] for draw in draws]
    scores = agreements(sentences, [draw.times for draw in draws])
    ranked = sorted(zip(draws, scores), key=lambda pair: -pair[1])
    return [replace(draw.hypothesis, score=score) for draw, score in ranked[: search.nbest]]


def agreements(sentences: Sequence[Sequence[int]], times: Sequence[int]) -> list[float]:
    """How many n-grams of an order each sentence shares with a draw, less its tokens' cost."""
    grams = [_numbered_grams(sentence) for sentence in sentences]
    draws_with: Counter[tuple[int, ...]] = Counter()
    for own, count in zip(grams, times):
        draws_with.update(dict.fromkeys(own, count))
    scores = []
    for sentence, own in zip(sentences, grams):
        shared = sum(draws_with[gram] for gram in own) / (_ORDERS * sum(times))
        scores.append(shared - _TOKEN_COST * len(sentence))
    return scores


def _numbered_grams(tokens: Sequence[int]) -> list[tuple[int, ...]]:
    """Each n-gram with its count so far, so that a repeat matches only a repeat, as in BLEU."""
    counts: Counter[tuple[int, ...]] = Counter()
    for order in range(1, _ORDERS + 1):
        counts.update(zip(*(tokens[start:] for start in range(order))))
    return [(repeat, *gram) for gram, count in counts.items() for repeat in range(count)]


def draw_sentences(scorer: Scorer, search: Search) -> list[Draw]:
    """`search.consensus` draws, the same every time. Those with one beginning share its steps."""
    frontier = Frontier(
        np.array([0]), np.array([0]), np.full((1, 1), BOS), None, np.ones((1, 1, 1), bool)
    )
    unfinished = [Draw(Hypothesis([], [], 0.0), search.consensus)]
    finished = []
    while unfinished:
        log_probs = scorer.log_probs(frontier)
        search.keep_to_lengths(log_probs, frontier)
        parents = []
        children = []
        for parent, token, log_prob, count in _branches(log_probs, unfinished):
            before = unfinished[parent].hypothesis
            longer = Hypothesis([*before.tokens, token], [*before.log_probs, log_prob], 0.0)
            if token == EOS:
                finished.append(Draw(longer, count))
            else:
                parents.append(parent)
                children.append(Draw(longer, count))
        unfinished = children
        tokens = [draw.hypothesis.tokens[-1] for draw in unfinished]
        frontier = _following(frontier, parents, tokens)
    return finished


def _branches(log_probs: Tensor, draws: list[Draw]) -> list[tuple[int, int, float, int]]:
    """Share each row's draws among its tokens: (row, token, log-probability, draws) for each.

    The draws are evenly spaced, so a token gets its share of them to within one.
    """
    times = np.array([draw.times for draw in draws])
    offsets = np.array([_offset(draw.hypothesis.tokens) for draw in draws])
    values = log_probs.cpu().numpy()
    best = values.max(1)
    is_likely = values >= np.minimum(best, math.log(_LEAST_PROBABILITY))[:, None]
    rows, tokens = np.divmod(np.flatnonzero(is_likely), values.shape[1])
    likely = values[rows, tokens]
    weights = np.exp((likely - best[rows]) / _TEMPERATURE, dtype=np.float64)
    ends = np.cumsum(weights / np.bincount(rows, weights)[rows] * times[rows])
    counts = np.diff(np.floor(ends + offsets[rows]).astype(np.int64), prepend=0)
    return list(zip(*(part[counts > 0].tolist() for part in (rows, tokens, likely, counts))))


def _offset(tokens: list[int]) -> float:
    """As good as random, between 0 and 1 and clear of both, where rounding could lose a draw.

    It depends on these tokens alone, so a draw that goes another way changes no other.
    """
    digest = hashlib.blake2b(str(tokens).encode(), digest_size=2).digest()
    return (int.from_bytes(digest, "big") + 0.5) / 2**16


def _following(frontier: Frontier, parents: list[int], tokens: list[int]) -> Frontier:
    assert frontier.ancestry is not None
    own_entry = np.eye(len(parents), dtype=bool)[None]
    ancestry = np.concatenate([frontier.ancestry[:, parents], own_entry], -1)
    previous = np.array([tokens])
    return Frontier(frontier.positions + 1, frontier.clips, previous, np.array([parents]), ancestry)
