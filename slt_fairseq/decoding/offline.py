"""Translating whole clips in batches."""

from collections.abc import Sequence

import numpy as np
import torch

from slt_fairseq.decoding.beam import Hypothesis, Search, search_clips
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Encoding, Network


@torch.inference_mode()
def encode_clips(
    network: Network, clips: Sequence[np.ndarray], waitk: int | None = None
) -> Encoding:
    device = network.decoder.output.weight.device
    frames = torch.from_numpy(np.concatenate(clips)).to(device)
    return network.encode(frames, Layout([len(clip) for clip in clips], device), waitk)


@torch.inference_mode()
def translate_clips(
    network: Network, clips: Sequence[np.ndarray], search: Search
) -> list[Hypothesis]:
    """The best hypothesis of each clip in one batch."""
    return [
        found[0] for found in search_clips(network.decoder, encode_clips(network, clips), search)
    ]


class WholeSentence:
    """A session that writes nothing until its sentence has ended, which any network can do."""

    def __init__(self, network: Network, search: Search) -> None:
        self.network, self.search = network, search
        self.tokens: list[int] = []
        self._frames: list[torch.Tensor] = []

    def push(self, frame: torch.Tensor) -> None:
        self._frames.append(frame)

    def finish(self) -> None:
        [best] = translate_clips(
            self.network, [torch.stack(self._frames).cpu().numpy()], self.search
        )
        self.tokens = best.tokens[:-1]
