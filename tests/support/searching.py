"""Scoring sentences one by one, for exhaustive searches to compare the beam with."""

import itertools

import torch
import torch.nn.functional as F

from slt_fairseq.text.symbols import BLANK, BOS, EOS, SPECIALS
from support import networks


def all_sentences(words, lengths):
    tokens = range(len(SPECIALS), len(SPECIALS) + words)
    return [
        [*sentence, EOS]
        for length in lengths
        for sentence in itertools.product(tokens, repeat=length)
    ]


@torch.inference_mode()
def forced(network, encoding, tokens):
    """The decoder's log-probability of each token, from the pass that training uses."""
    previous = torch.tensor([BOS, *tokens[:-1]])
    logits = network.logits(encoding, previous, networks.layout(len(tokens)))
    return logits.log_softmax(-1)[range(len(tokens)), tokens]


@torch.inference_mode()
def ctc_log_prob(network, encoding, symbols):
    """log P(symbols) for one clip, by torch's own CTC."""
    log_probs = network.ctc(encoding.states).log_softmax(-1)
    targets = torch.tensor(symbols, dtype=torch.int64)
    loss = F.ctc_loss(log_probs, targets, (len(log_probs),), (len(symbols),), BLANK, "sum")
    return -float(loss)
