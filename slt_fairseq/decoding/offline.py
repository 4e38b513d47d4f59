"""Searching whole clips in batches, with one network or an ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.decoding.beam import Hypothesis, Search, beam_search
from slt_fairseq.decoding.consensus import consensus_search
from slt_fairseq.decoding.ctc_prefix import CtcPrefixScorer, JointScorer
from slt_fairseq.decoding.glosses import search_glosses
from slt_fairseq.decoding.scorers import DecoderScorer, EnsembleScorer, Scorer
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.decoder import DecoderState
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Encoding, Network


@torch.inference_mode()
def encode_clips(
    network: Network, clips: Sequence[np.ndarray], waitk: int | None = None
) -> Encoding:
    """clips: each (frames, width). With `waitk`, the encoding carries wait-k's masks."""
    device = network.decoder.norm.weight.device
    frames = torch.from_numpy(np.concatenate(clips)).to(device)
    layout = Layout([len(clip) for clip in clips], device)
    return network.encode(frames, layout, waitk)


def translate_clips(
    network: Network, clips: Sequence[np.ndarray], search: Search
) -> list[Hypothesis]:
    """The best hypothesis of each clip in one batch."""
    return [found[0] for found in search_batch([network], clips, search)]


def search_batch(
    networks: Sequence[Network],
    clips: Sequence[np.ndarray],
    search: Search,
    waitk: int | None = None,
) -> list[list[Hypothesis]]:
    """Encode (frames, width) clips with each network of an ensemble, and search them."""
    if search.consensus and len(clips) > 1:
        # One at a time, since a probability's last digit can decide a draw.
        return [search_batch(networks, [clip], search, waitk)[0] for clip in clips]
    encodings = [encode_clips(network, clips, waitk) for network in networks]
    return search_together(networks, encodings, search)


def search_clips(network: Network, encoding: Encoding, search: Search) -> list[list[Hypothesis]]:
    """The best hypotheses of each clip, best first.

    Under wait-k's masks this can still revise words, so it is no stream.
    """
    return search_together([network], [encoding], search)


@torch.inference_mode()
def search_together(
    networks: Sequence[Network], encodings: Sequence[Encoding], search: Search
) -> list[list[Hypothesis]]:
    """`search_clips` for an ensemble. Each network brings its own encoding of the same clips."""
    if search.glosses:
        return search_glosses(networks, encodings, search)
    members = [_clip_scorer(*member, search) for member in zip(networks, encodings)]
    if search.consensus:
        assert encodings[0].layout.batch == 1, "search_batch takes clips apart for a consensus"
        return [consensus_search(EnsembleScorer(members), search)]
    return beam_search(EnsembleScorer(members), encodings[0].layout.batch, search)


@torch.inference_mode()
def finish_sentences(
    network: Network,
    states: Sequence[DecoderState],
    steps: Sequence[Tensor],
    search: Search,
    prefixes: Sequence[Sequence[int]],
) -> list[Hypothesis]:
    """The best tokens after each stream's committed prefix.

    Each state holds a whole source and its prefix, and is left as it is.
    steps: each (steps, width), the first pass.
    """
    layout = Layout([len(part) for part in steps], steps[0].device)
    reach = Sight.whole(layout).horizon
    scorer: Scorer = DecoderScorer(network.decoder, DecoderState.stack(states), lambda _: reach)
    scorer = _with_ctc(scorer, network, torch.cat(list(steps)), layout, search, prefixes)
    found = beam_search(scorer, layout.batch, replace(search, nbest=1), prefixes)
    return [hypotheses[0] for hypotheses in found]


def _clip_scorer(network: Network, encoding: Encoding, search: Search) -> Scorer:
    whole = Sight.whole(encoding.layout)

    def horizon(position: int) -> Tensor | None:
        if encoding.waitk is None:
            return whole.horizon
        return encoding.sight(torch.full((1,), position, device=encoding.memory.device)).horizon

    state = network.decoder.new_state()
    network.decoder.read(state, encoding.memory, encoding.layout)
    scorer = DecoderScorer(network.decoder, state, horizon)
    return _with_ctc(scorer, network, encoding.states, encoding.layout, search)


def _with_ctc(
    scorer: Scorer,
    network: Network,
    steps: Tensor,
    layout: Layout,
    search: Search,
    prefixes: Sequence[Sequence[int]] = (),
) -> Scorer:
    if not search.ctc_weight:
        return scorer
    assert network.ctc is not None, "ModelSpec.search refuses a CTC weight without the head"
    ctc = CtcPrefixScorer(network.ctc(steps), layout, search.spelling, prefixes)
    return JointScorer(scorer, ctc, search.ctc_weight)
