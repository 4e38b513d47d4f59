"""Starting a network from another model's weights, on a corpus that may have other words."""

import logging
from dataclasses import asdict, replace

import torch
from torch import Tensor

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.text.tokenizer import Vocabulary

logger = logging.getLogger(__name__)

# With another value of one of these, the same weights compute something else.
_MEANING = (
    "embed_dim",
    "ffn_dim",
    "heads",
    "embed_activation",
    "origin_columns",
    "pool_frames",
    "velocities",
    "standardize",
    "hand_points",
    "conv_steps",
)
_ENCODER = (*_MEANING, "encoder_layers", "attention", "window")
_TOKEN_EMBEDDING = "decoder.embedding."


def copy_encoder(source: Checkpoint, network: Network, spec: ModelSpec) -> None:
    """Give `network`, which `spec` describes, the encoder of a model with the same settings."""
    _require_same(source.spec, spec, _ENCODER)
    _copy(source, network, spec, prefix="encoder.")
    logger.info(f"the encoder starts from {source.path}")


def copy_all_that_fits(source: Checkpoint, network: Network, spec: ModelSpec) -> None:
    """Give `network`, which `spec` describes, every weight that `source` has for it.

    A token or a gloss that both corpora have keeps its rows, whatever its number. New ones, and
    layers or heads that the source lacks, keep their first values.
    """
    _require_same(source.spec, spec, _MEANING)
    fresh = _copy(source, network, spec, prefix="")
    logger.info(f"the model starts from {source.path}")
    known = _vocabularies(source.spec)
    for kind, vocabulary in _vocabularies(spec).items():
        if vocabulary.symbols:
            shared = set(vocabulary.symbols).intersection(known[kind].symbols)
            name = kind.replace("_", " ")
            logger.info(f"it knows {len(shared)} of the corpus's {len(vocabulary.symbols)} {name}")
    if fresh:
        parts = sorted({name.rpartition(".")[0] for name in fresh})
        logger.warning(f"it has no weights that fit {', '.join(parts)}, so those start anew")


def _require_same(theirs: ModelSpec, ours: ModelSpec, names: tuple[str, ...]) -> None:
    features = theirs.corpus.features
    if features.glosses and ours.corpus.features.glosses:  # their rows are matched by name
        features = ours.corpus.features
    replace(theirs.corpus, features=features).require_same_features(ours.corpus)
    before = asdict(theirs.config)
    now = asdict(ours.config)
    for name in names:
        if before.get(name) != now.get(name):
            raise InputError(
                f"it has {flag(name)} {before[name]}, but this model has {now[name]}. "
                "Give this model the same."
            )


@torch.no_grad()
def _copy(source: Checkpoint, network: Network, spec: ModelSpec, prefix: str) -> list[str]:
    """Returns the names of the tensors that got nothing."""
    theirs = source.weights()
    if source.spec.sizes.vector_width != spec.sizes.vector_width:
        theirs = {name: theirs[name] for name in theirs if not name.startswith(_TOKEN_EMBEDDING)}
    their_rows = _row_kinds(source.spec)
    our_rows = _row_kinds(spec)
    fresh = []
    for name, value in network.state_dict().items():
        if not name.startswith(prefix):
            continue
        kind = our_rows.get(name)
        old = theirs.get(name)
        fixed = slice(0 if kind is None else 1, None)  # the axes that must agree
        if old is None or their_rows.get(name) != kind or old.shape[fixed] != value.shape[fixed]:
            fresh.append(name)
        elif kind is None:
            value.copy_(old)
        else:
            _copy_rows(old, _vocabularies(source.spec)[kind], value, _vocabularies(spec)[kind])
    source.require_intact()
    return fresh


def _copy_rows(old: Tensor, theirs: Vocabulary, new: Tensor, ours: Vocabulary) -> None:
    """old: (their symbols, ...). new: (our symbols, ...). Both begin with the special symbols."""
    specials = list(range(len(ours) - len(ours.symbols)))
    shared = [symbol for symbol in ours.symbols if symbol in theirs.numbers]
    new[specials + ours.encode(shared)] = old[specials + theirs.encode(shared)].to(new)


def _vocabularies(spec: ModelSpec) -> dict[str, Vocabulary]:
    """By the field of `Sizes` that counts each."""
    return {
        "tokens": spec.corpus.tokenizer.vocabulary,
        "glosses": spec.corpus.glosses,
        "source_glosses": Vocabulary(spec.corpus.features.glosses or ()),
    }


def _row_kinds(spec: ModelSpec) -> dict[str, str]:
    """Which tensors have a row a symbol, and of which vocabulary.

    They are those that grow with it. Building the network to see that serves any extension too.
    """
    kinds = [kind for kind, vocabulary in _vocabularies(spec).items() if vocabulary.symbols]
    by_growth = dict(enumerate(kinds, 1))
    grown = {kind: getattr(spec.sizes, kind) + growth for growth, kind in by_growth.items()}
    with torch.random.fork_rng(devices=[]):
        usual = build_network(spec.config, spec.sizes).state_dict()
        larger = build_network(spec.config, replace(spec.sizes, **grown)).state_dict()
    return {
        name: by_growth[len(larger[name]) - len(value)]
        for name, value in usual.items()
        if value.ndim and len(larger[name]) != len(value)
    }
