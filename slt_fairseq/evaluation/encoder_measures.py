"""What a model's encoder has learned, by GASLT's measures (section 3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.metrics.analyses import (
    average_similarity_difference,
    cumulative_attention_diagonality,
)
from slt_fairseq.nn.network import Network

LONGEST_MAP = 2000  # frames; an attention map is quadratic in them


@dataclass(frozen=True)
class EncoderMeasures:
    cad: list[float]  # for each layer, the mean over clips of up to LONGEST_MAP frames
    asd: float | None  # None if the folder has no sentence embeddings


def measure_encoder(model: Evaluation) -> EncoderMeasures:
    by_clip = []
    for index in model.indices:
        frames = model.split.frames(index)
        if len(frames) <= LONGEST_MAP:
            maps = attention_maps(model.translator.network, frames)
            by_clip.append([cumulative_attention_diagonality(weights) for weights in maps])
    cad = np.mean(by_clip, 0).tolist() if by_clip else []
    sentences = model.split.sentence_embeddings
    if sentences is None:
        return EncoderMeasures(cad, None)
    asd = average_similarity_difference(_clip_embeddings(model), sentences[model.indices])
    return EncoderMeasures(cad, asd)


def attention_maps(network: Network, frames: np.ndarray) -> list[np.ndarray]:
    """A (steps, steps) map for each encoder layer's first pass, averaged over heads.

    frames: (frames, width), one clip.
    """
    attentions: list[Any] = [layer.attention for layer in network.encoder.stack.layers]
    maps: list[torch.Tensor] = []
    try:
        for attention in attentions:
            attention.maps = maps
        encode_clips(network, [frames])
    finally:
        for attention in attentions:
            attention.maps = None
    return [weights[0].mean(0).cpu().numpy() for weights in maps[: len(attentions)]]


@torch.inference_mode()
def _clip_embeddings(model: Evaluation) -> np.ndarray:
    """Returns (clips, width), the encoder's pooled output."""
    rows: dict[int, np.ndarray] = {}
    network = model.translator.network
    for places, clips in model.batches():
        encoding = encode_clips(network, clips)
        pooled = network.pooling(encoding.states, encoding.layout)
        rows.update(zip(places, pooled.cpu().numpy()))
    return np.stack([rows[place] for place in sorted(rows)])
