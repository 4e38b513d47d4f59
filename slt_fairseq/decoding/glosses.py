"""Recognising glosses with the CTC head alone, and finding when each was signed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.decoding.beam import Hypothesis, Search, beam_search
from slt_fairseq.decoding.ctc_prefix import CtcPrefixScorer
from slt_fairseq.decoding.scorers import EnsembleScorer
from slt_fairseq.nn.network import Encoding, Network
from slt_fairseq.text.symbols import BLANK


@torch.inference_mode()
def search_glosses(
    networks: Sequence[Network], encodings: Sequence[Encoding], search: Search
) -> list[list[Hypothesis]]:
    """Each clip's most probable gloss sequences, summed over all their alignments.

    The best one has `spans`. `search.spelling` numbers the glosses as the CTC head does.
    """
    logits = [_ctc_logits(*member) for member in zip(networks, encodings)]
    members = [
        CtcPrefixScorer(rows, encoding.layout, search.spelling)
        for rows, encoding in zip(logits, encodings)
    ]
    found = beam_search(EnsembleScorer(members), encodings[0].layout.batch, search)

    # The member with the most steps has room for whatever the ensemble found.
    finest = min(range(len(networks)), key=lambda member: _coarseness(networks[member]))
    log_probs = logits[finest].float().log_softmax(-1).cpu()
    by_clip = log_probs.split(encodings[finest].layout.lengths.tolist())
    for hypotheses, clip in zip(found, by_clip):
        steps = align(clip.numpy(), hypotheses[0].tokens[:-1])
        spans = tuple(_frames_of(*span, networks[finest]) for span in steps)
        hypotheses[0] = replace(hypotheses[0], spans=spans)
    return found


def align(log_probs: np.ndarray, symbols: Sequence[int]) -> list[tuple[int, int]]:
    """The steps (first, one past the last) of each symbol on CTC's most probable path.

    log_probs: (steps, symbols). This is Viterbi's algorithm on the lattice of Graves et al., 2006,
    section 4.1, whose odd states are the symbols and whose even states are blanks.
    """
    labels = np.full(2 * len(symbols) + 1, BLANK)
    labels[1::2] = symbols
    may_skip = labels[2:] != labels[:-2]  # the blank before it, unless it is a repetition
    best = np.full(len(labels), -np.inf)
    best[0] = 0
    arrivals = np.full((3, len(labels)), -np.inf)  # by staying, by one state, by two
    moves = np.empty((len(log_probs), len(labels)), np.int8)
    for step, row in enumerate(log_probs):
        arrivals[0] = best
        arrivals[1, 1:] = best[:-1]
        arrivals[2, 2:] = np.where(may_skip, best[:-2], -np.inf)
        moves[step] = arrivals.argmax(0)
        best = arrivals.max(0) + row[labels]

    state = len(labels) - 1
    if symbols and best[-2] > best[-1]:
        state -= 1
    path = np.empty(len(log_probs), np.int64)
    for step in reversed(range(len(log_probs))):
        path[step] = state
        state -= int(moves[step, state])
    states = np.arange(1, len(labels), 2)
    firsts = np.searchsorted(path, states, side="left")
    ends = np.searchsorted(path, states, side="right")
    return list(zip(firsts.tolist(), ends.tolist()))


def _ctc_logits(network: Network, encoding: Encoding) -> Tensor:
    assert network.ctc is not None
    return network.ctc(encoding.states)


def _leading_steps(network: Network) -> int:
    """Pooling by a CLS vector puts one step before the clip's own."""
    return int(network.config.sentence_pooling == "cls")


def _coarseness(network: Network) -> tuple[int, int]:
    return network.config.pool_frames, -_leading_steps(network)


def _frames_of(first: int, end: int, network: Network) -> tuple[int, int]:
    leading = _leading_steps(network)
    pooled = network.config.pool_frames
    return max(first - leading, 0) * pooled, max(end - leading, 1) * pooled
