"""Translating whole clips in batches."""

from collections.abc import Sequence

import numpy as np
import torch

from slt_fairseq.decoding.beam import Hypothesis, Search, search_clips
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Encoding, Network


@torch.inference_mode()
def encode_clips(network: Network, clips: Sequence[np.ndarray], waitk: int | None = None) -> Encoding:
    device = network.decoder.output.weight.device
    frames = torch.from_numpy(np.concatenate(clips)).to(device)
    return network.encode(frames, Layout([len(clip) for clip in clips], device), waitk)


@torch.inference_mode()
def translate_clips(network: Network, clips: Sequence[np.ndarray], search: Search) -> list[Hypothesis]:
    """The best hypothesis of each clip in one batch."""
    return [found[0] for found in search_clips(network.decoder, encode_clips(network, clips), search)]
