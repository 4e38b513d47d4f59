"""What a training run starts from: fresh weights, word vectors, another model's encoder, a teacher's translations."""

import logging

import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.options import flag
from slt_fairseq.data.batching import by_length
from slt_fairseq.data.prepared import PreparedFolder, Split
from slt_fairseq.decoding.offline import translate_clips
from slt_fairseq.nn.config import Sizes
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network

logger = logging.getLogger(__name__)

_ENCODER_SETTINGS = (
    *("embed_dim", "ffn_dim", "heads", "encoder_layers", "attention", "window"),
    *("embed_activation", "origin_columns", "pool_frames", "velocities", "standardize"),
)


def sizes_of(folder: PreparedFolder) -> Sizes:
    corpus, vectors = folder.description, folder.word_vectors()
    return Sizes(
        corpus.features.width,
        corpus.features.frame_ms,
        len(corpus.tokenizer.vocabulary),
        len(corpus.glosses) if corpus.glosses.symbols else 0,
        0 if vectors is None else vectors.shape[1],
        corpus.features.points,
    )


def new_network(spec: ModelSpec, folder: PreparedFolder, init_encoder: str | None) -> Network:
    network = build_network(spec.config, spec.sizes)
    if not spec.sizes.glosses and (spec.config.ctc_head == "auto" or spec.simultaneous):
        logger.info("the corpus has no glosses: there is no CTC head, and any segments are static")
    if (vectors := folder.word_vectors()) is not None:
        network.decoder.embedding.load_vectors(torch.from_numpy(vectors))
    if init_encoder:
        _copy_encoder(Checkpoint(init_encoder), network, spec)
    return network


def _copy_encoder(source: Checkpoint, network: Network, spec: ModelSpec) -> None:
    with located(f"--init-encoder {source.path}"):
        source.spec.corpus.require_same_features(spec.corpus)
        for name in _ENCODER_SETTINGS:
            if (theirs := getattr(source.spec.config, name)) != (
                ours := getattr(spec.config, name)
            ):
                raise InputError(f"it has {flag(name)} {theirs}, but this model has {ours}.")
    # Only a CLS vector can be in one and not the other.
    network.encoder.load_state_dict(source.weights("encoder."), strict=False)
    logger.info(f"the encoder starts from {source.path}")


def teacher_translations(teacher: Network, spec: ModelSpec, split: Split) -> list[list[int]]:
    logger.info(f"the teacher is translating {len(split)} clips")
    tokens = {}
    for indices in by_length(split.lengths):
        found = translate_clips(teacher, [split.frames(index) for index in indices], spec.search())
        tokens.update({index: hypothesis.tokens for index, hypothesis in zip(indices, found)})
    return [tokens[index] for index in range(len(split))]
