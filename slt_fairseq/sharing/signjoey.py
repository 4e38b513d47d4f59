"""Importing a model folder of SignJoey, or of the releases of SimulSLT and GASLT."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.checkpoint.writing import bare_state, write_checkpoint
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import checkpoint_to_write, claimed, read_lines, staged, write_lines
from slt_fairseq.data.description import Description
from slt_fairseq.features.frames import FeatureSpec, check_timing
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.sharing import signjoey_weights
from slt_fairseq.sharing.signjoey_settings import SignJoeySettings, recipe_from
from slt_fairseq.sharing.signjoey_weights import GLOSS_SPECIALS, TEXT_SPECIALS, Weights
from slt_fairseq.text.scripts import is_unspaced
from slt_fairseq.text.tokenizer import SPACE, Normalizer, Tokenizer, Vocabulary

_NOTES = {
    "joint_slt": "With a beam of 1 the text is SignJoey's, except that <unk> is never written.",
    "simulslt": (
        "SimulSLT's release searches the whole sentence, and so can revise words. "
        "--live does not; fairseq-generate --waitk K --whole-sentence-beam does."
    ),
    "gaslt": (
        "GASLT's release samples frames by a rule that depends on the batch's padding, and this "
        "model follows the paper. Expect about a quarter of the sentences to differ, and score it "
        "again with `slt evaluate`."
    ),
}


@dataclass(frozen=True)
class Imported:
    recipe: Path
    left_out: list[str]  # the settings that were not carried over
    note: str  # how far the text may differ from theirs


def import_signjoey(
    folder: Path | str,
    out: Path | str,
    frame_ms: float,
    lag_ms: float = 0.0,
    weights: Path | str | None = None,
    bpe_model: Path | str | None = None,
    overwrite: bool = False,
) -> Imported:
    """Write the checkpoint `out`, and beside it a recipe, whose name ends in _recipe.yaml.

    `folder` has config.yaml, txt.vocab, gls.vocab and best.ckpt. `weights` names another of its
    checkpoints, and `bpe_model` the SentencePiece model, if config.yaml's path to it fails.
    """
    folder = Path(folder)
    out = checkpoint_to_write(out)
    check_timing(frame_ms, lag_ms)
    theirs = SignJoeySettings(folder / "config.yaml")
    recipe = recipe_from(theirs, frame_ms)
    source = Path(weights or folder / "best.ckpt")
    recipe_file = out.with_name(f"{out.stem}_recipe.yaml")  # fairseq reserves the name "model"
    inputs = [source, theirs.path]
    with claimed(out, inputs, overwrite), claimed(recipe_file, inputs, overwrite):
        state = signjoey_weights.load_signjoey_state(source)
        tensors = signjoey_weights.renamed(state["model_state"])
        if "decoder.output.weight" not in tensors:
            raise InputError(f"{source} has no text decoder. Only translating models are imported.")
        tokens = _symbols(folder / "txt.vocab", TEXT_SPECIALS)
        glosses = _symbols(folder / "gls.vocab", GLOSS_SPECIALS)
        width = tensors["encoder.frames.projection.linear.weight"].shape[1]
        corpus = Description(
            FeatureSpec(width, frame_ms, lag_ms),
            _tokenizer(theirs, tokens, bpe_model),
            Vocabulary(tuple(glosses[len(GLOSS_SPECIALS) :])),
            _longest_text(theirs),
            fingerprint="",
        )
        spec = _spec(theirs, recipe, corpus, tensors)
        with located(source), torch.random.fork_rng(devices=[]):
            network = build_network(spec.config, spec.sizes)
            signjoey_weights.load_into(network, _used(tensors, spec), tokens, glosses)
        model = {"_name": recipe.model._name, **asdict(spec.config)}
        base = bare_state(model, int(state.get("steps", 0)))
        with staged(out) as draft:
            write_checkpoint(draft, spec, network.state_dict(), base)
            write_lines(recipe_file, [OmegaConf.to_yaml(recipe).rstrip()])
    return Imported(recipe_file, theirs.left_out(), _NOTES[recipe.model._name])


def _symbols(path: Path, specials: dict[str, int]) -> list[str]:
    symbols = read_lines(path)
    if symbols[: len(specials)] != list(specials):
        raise InputError(f"{path} must begin with the lines {', '.join(specials)}.")
    return symbols


def _tokenizer(
    theirs: SignJoeySettings, tokens: list[str], bpe_model: Path | str | None
) -> Tokenizer:
    kind = theirs.require("data.level", "word", "char", "bpe", default="word")
    if bpe_model and kind != "bpe":
        raise InputError(f"--bpe-model does not go with this model's {kind} tokens.")
    pieces = b""
    if kind == "bpe":
        named = theirs.take("data.sp_model_path", "")
        path = Path(bpe_model or named)
        if not path.is_file():
            raise InputError(f"its SentencePiece model {path} is not there. Give --bpe-model.")
        pieces = path.read_bytes()
    # At the level of characters, their space is a token.
    symbols = tuple(token.replace(" ", SPACE) for token in tokens[len(TEXT_SPECIALS) :])
    normalize = Normalizer(lowercase=bool(theirs.take("data.txt_lowercase", False)))
    return Tokenizer(kind, is_unspaced(symbols), normalize, Vocabulary(symbols), pieces)


def _longest_text(theirs: SignJoeySettings) -> int:
    """The length from which `ModelSpec.search` derives their limit on the output."""
    limit = theirs.take("training.translation_max_output_length", 100)
    return max(1, math.ceil((limit - 10) / 2))


def _spec(
    theirs: SignJoeySettings, recipe: DictConfig, corpus: Description, tensors: Weights
) -> ModelSpec:
    sizes = Sizes(
        corpus.features.width,
        corpus.features.frame_ms,
        len(corpus.tokenizer.vocabulary),
        len(corpus.glosses) if corpus.glosses.symbols else 0,
        tensors["decoder.embedding.table.weight"].shape[1],
    )
    longest_clip = theirs.take("data.max_sent_length", 400)
    search = recipe.generation
    spec = ModelSpec(
        corpus, _config(recipe, tensors), sizes, longest_clip, search.beam, search.lenpen
    )
    if spec.simultaneous:
        return replace(spec, policy=f"waitk:{recipe.task.waitk}")
    return spec


def _config(recipe: DictConfig, tensors: Weights) -> NetworkConfig:
    settings: dict[str, Any] = {str(key): value for key, value in recipe.model.items()}
    architecture = settings.pop("_name")
    if architecture == "gaslt":
        return NetworkConfig(attention="gloss", **settings)
    if architecture == "joint_slt":
        return NetworkConfig(attention="self", **settings)
    config = SimultaneousConfig(**settings)
    # Ours has the encoder's sizes. Only training uses it, so another one can be left out.
    widen = tensors.get("gloss_decoder.stack.layers.0.widen.weight")
    if widen is None or widen.shape != (config.ffn_dim, config.embed_dim):
        return replace(config, gloss_decoder_layers=0)
    return config


def _used(tensors: Weights, spec: ModelSpec) -> Weights:
    """Without the parts of a SimulSLT model that its settings leave idle."""
    idle: tuple[str, ...] = ()
    if isinstance(spec.config, SimultaneousConfig):
        if spec.config.segments == "static":
            idle = ("boundaries.", "gloss_decoder.")
        elif not spec.config.gloss_decoder_layers:
            idle = ("gloss_decoder.",)
    return {name: value for name, value in tensors.items() if not name.startswith(idle)}
