"""CTC as a scorer of next tokens, alone or jointly with the decoder.

CTC (connectionist temporal classification) labels each step with a symbol or a blank. A prefix's
probability is that of all labellings whose symbols begin with it, and a next token's probability
is the ratio of two such (Watanabe et al., 2017, "Hybrid CTC/attention architecture").
"""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from slt_fairseq.decoding.scorers import Frontier, Scorer
from slt_fairseq.nn.layout import Layout, on_device
from slt_fairseq.text.symbols import BLANK, EOS, PAD

# Stands for log 0 in a joint score, so that a clip too short for any sentence still gets one.
_IMPOSSIBLE = -1e4


class _Prefixes(NamedTuple):
    """CTC's forward variables. They are float64, since they are differences of long sums."""

    on_symbol: Tensor  # (clips, hypotheses, 1 + steps): log P(so many steps spell it, to its end)
    on_blank: Tensor  # the same, with a blank as the last label
    last: Tensor  # (clips, hypotheses, 1): the last symbol, or BLANK for the empty prefix
    log_prob: Tensor  # (clips, hypotheses, 1): log P(the clip's symbols begin with it)


class CtcPrefixScorer:
    def __init__(
        self,
        logits: Tensor,
        layout: Layout,
        spelling: Sequence[int],
        prefixes: Sequence[Sequence[int]] = (),
    ) -> None:
        """logits: (steps of all clips, symbols). spelling: each token's symbol, or BLANK for none.

        Each clip's hypotheses start with its prefix.
        """
        self._device = logits.device
        self._spelling = on_device(np.array(spelling), self._device)
        self._lengths = layout.sizes[:, None]
        self._is_padding = ~layout.is_real[:, None]
        self._log_probs = layout.pad(logits.float().log_softmax(-1))  # (clips, steps, symbols)
        self._probs = self._log_probs.exp()
        self._prefixes = self._empty_prefixes()
        for tokens in zip_longest(*prefixes, fillvalue=PAD):  # which spells nothing
            self._append(torch.tensor(tokens, device=self._device)[:, None])

    def log_probs(self, frontier: Frontier) -> Tensor:
        if frontier.parents is not None:
            parents = on_device(frontier.parents, self._device)[..., None]
            inherited = (part.take_along_dim(parents, 1) for part in self._prefixes)
            self._prefixes = _Prefixes(*inherited)
            self._append(on_device(frontier.previous, self._device))
        prefixes = self._prefixes
        spelled = torch.logaddexp(prefixes.on_symbol, prefixes.on_blank)
        scores = self._next_symbols(spelled).index_select(2, self._spelling)
        whole = spelled.take_along_dim(self._lengths, 2) - prefixes.log_prob
        scores[..., EOS] = whole[..., 0]
        # An impossible prefix gives 0 / 0, and rounding can give a little over 1.
        return scores.nan_to_num_(-math.inf, neginf=-math.inf).clamp_max_(0).flatten(0, 1)

    def has_no_opinion(self) -> Tensor:
        """Marks, in the last `log_probs`, tokens without a symbol and hopeless hypotheses."""
        is_silent = self._spelling == BLANK
        is_silent[EOS] = False
        return is_silent | self._prefixes.log_prob.isinf().flatten(0, 1)

    def keep(self, rows: np.ndarray) -> None:
        kept = on_device(rows, self._device)
        self._lengths = self._lengths[kept]
        self._is_padding = self._is_padding[kept]
        self._log_probs = self._log_probs[kept]
        self._probs = self._probs[kept]
        self._prefixes = _Prefixes(*(part[kept] for part in self._prefixes))

    def _empty_prefixes(self) -> _Prefixes:
        blanks = self._blank_labels()
        on_blank = F.pad(blanks.cumsum(-1), (1, 0))
        on_symbol = torch.full_like(on_blank, -math.inf)
        last = torch.full_like(self._lengths, BLANK)
        return _Prefixes(on_symbol, on_blank, last, torch.zeros_like(blanks[..., :1]))

    def _append(self, tokens: Tensor) -> None:
        """Lengthen each prefix by its token. tokens: (clips, hypotheses)."""
        old = self._prefixes
        symbols = self._spelling[tokens][..., None]
        labels = self._labels(symbols)
        # A symbol can follow itself only across a blank.
        directly = old.on_symbol.masked_fill(symbols == old.last, -math.inf)
        ready = torch.logaddexp(directly, old.on_blank)[..., :-1]
        on_symbol = _hold(ready, labels)
        on_blank = _hold(on_symbol[..., :-1], self._blank_labels())
        new = _Prefixes(on_symbol, on_blank, symbols, self._sum_over_steps(ready + labels))
        is_silent = symbols == BLANK
        self._prefixes = _Prefixes(*(torch.where(is_silent, *pair) for pair in zip(old, new)))

    def _next_symbols(self, spelled: Tensor) -> Tensor:
        """log P(symbol | prefix) as (clips, hypotheses, symbols).

        The sum over the steps at which the symbol may start is one matrix product for all
        symbols, so no token has to be proposed by the decoder first.
        """
        prefixes = self._prefixes
        ready = spelled[..., :-1].masked_fill(self._is_padding, -math.inf)
        peak = ready.amax(-1, keepdim=True)
        sums = (ready - peak).exp().float() @ self._probs
        scores = sums.log_() + (peak - prefixes.log_prob).float()
        repeated = self._sum_over_steps(prefixes.on_blank[..., :-1] + self._labels(prefixes.last))
        scores.scatter_(2, prefixes.last, (repeated - prefixes.log_prob).float())
        scores[..., BLANK] = -math.inf
        return scores

    def _labels(self, symbols: Tensor) -> Tensor:
        """symbols: (clips, hypotheses, 1). Returns their log-probabilities at every step."""
        return self._log_probs.take_along_dim(symbols.mT, 2).mT.double()

    def _blank_labels(self) -> Tensor:
        return self._log_probs[:, None, :, BLANK].double()

    def _sum_over_steps(self, log_probs: Tensor) -> Tensor:
        return log_probs.masked_fill(self._is_padding, -math.inf).logsumexp(-1, keepdim=True)


def _hold(entering: Tensor, labels: Tensor) -> Tensor:
    """Solve r[t + 1] = (r[t] + entering[t]) · labels[t] from r[0] = 0, in logs and with no loop.

    Both are (…, steps). Returns (…, 1 + steps).
    """
    through = labels.cumsum(-1)
    before = through - labels
    held = through + (entering - before).logcumsumexp(-1)
    return F.pad(held, (1, 0), value=-math.inf)


class JointScorer:
    """(1 - weight) · the decoder's log-probability + weight · CTC's.

    Where CTC has no opinion, the decoder decides alone.
    """

    def __init__(self, decoder: Scorer, ctc: CtcPrefixScorer, weight: float) -> None:
        self._decoder = decoder
        self._ctc = ctc
        self._weight = weight

    def log_probs(self, frontier: Frontier) -> Tensor:
        decoder = self._decoder.log_probs(frontier)
        ctc = self._ctc.log_probs(frontier).clamp_min_(_IMPOSSIBLE)
        joint = (1 - self._weight) * decoder + self._weight * ctc
        return torch.where(self._ctc.has_no_opinion() | decoder.isinf(), decoder, joint)

    def keep(self, rows: np.ndarray) -> None:
        self._decoder.keep(rows)
        self._ctc.keep(rows)
