"""What a training starts from: fresh weights, word vectors, or another model."""

import logging

import torch

from slt_fairseq.checkpoint import transfer
from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.nn.config import Sizes
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.text.tokenizer import Vocabulary

logger = logging.getLogger(__name__)


def sizes_of(folder: PreparedFolder) -> Sizes:
    corpus = folder.description
    features = corpus.features
    vectors = folder.word_vectors()
    return Sizes(
        feature_width=features.width,
        frame_ms=features.frame_ms,
        tokens=len(corpus.tokenizer.vocabulary),
        glosses=len(corpus.glosses) if corpus.glosses.symbols else 0,
        vector_width=0 if vectors is None else vectors.shape[1],
        points=features.points,
        source_glosses=len(Vocabulary(features.glosses)) if features.glosses else 0,
    )


def new_network(spec: ModelSpec, folder: PreparedFolder) -> Network:
    network = build_network(spec.config, spec.sizes)
    if not spec.sizes.glosses and (spec.config.ctc_head == "auto" or spec.simultaneous):
        logger.info("the corpus has no glosses: there is no gloss head, and segments are static")
    vectors = folder.word_vectors()
    if vectors is not None:
        network.decoder.embedding.load_vectors(torch.from_numpy(vectors))
    return network


def inherit(network: Network, spec: ModelSpec, encoder: str | None, model: str | None) -> None:
    """Take the weights of --init-encoder or of --finetune-from-model, if one is given."""
    if encoder and model:
        raise InputError("give --init-encoder or --finetune-from-model, not both.")
    if encoder:
        source = Checkpoint(find_checkpoint(encoder))
        with located(f"--init-encoder {encoder}"):
            transfer.copy_encoder(source, network, spec)
    if model:
        source = Checkpoint(find_checkpoint(model))
        with located(f"--finetune-from-model {model}"):
            transfer.copy_all_that_fits(source, network, spec)
