"""Searching whole clips in batches, with one network or an ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.decoding.beam import Hypothesis, Search, beam_search
from slt_fairseq.decoding.ctc_prefix import CtcPrefixScorer, JointScorer
from slt_fairseq.decoding.scorers import DecoderScorer, EnsembleScorer, Scorer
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
    encoding = encode_clips(network, clips)
    return [found[0] for found in search_clips(network, encoding, search)]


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
    members = [_clip_scorer(*member, search) for member in zip(networks, encodings)]
    return beam_search(EnsembleScorer(members), encodings[0].layout.batch, search)


@torch.inference_mode()
def finish_sentence(
    network: Network, state: DecoderState, steps: Tensor, search: Search, prefix: Sequence[int]
) -> Hypothesis:
    """The best tokens after a stream's committed `prefix`, once its source has ended.

    `state` holds the whole source and the prefix. steps: (steps, width), the first pass.
    """
    scorer: Scorer = DecoderScorer(network.decoder, state)
    layout = Layout([len(steps)], steps.device)
    scorer = _with_ctc(scorer, network, steps, layout, search, prefix)
    [[rest]] = beam_search(scorer, 1, replace(search, nbest=1), prefix)
    return rest


def _clip_scorer(network: Network, encoding: Encoding, search: Search) -> Scorer:
    def horizon(position: int) -> Tensor | None:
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
    prefix: Sequence[int] = (),
) -> Scorer:
    if not search.ctc_weight:
        return scorer
    assert network.ctc is not None, "ModelSpec.search refuses a CTC weight without the head"
    ctc = CtcPrefixScorer(network.ctc(steps), layout, search.spelling, prefix)
    return JointScorer(scorer, ctc, search.ctc_weight)


class WholeSentence:
    """A session that writes nothing until its sentence has ended, which any network can do."""

    def __init__(self, network: Network, search: Search) -> None:
        self.network = network
        self.search = search
        self.tokens: list[int] = []
        self._frames: list[Tensor] = []

    def push(self, frame: Tensor) -> None:
        self._frames.append(frame)

    def finish(self) -> None:
        clip = torch.stack(self._frames).cpu().numpy()
        [best] = translate_clips(self.network, [clip], self.search)
        self.tokens = best.tokens[:-1]
