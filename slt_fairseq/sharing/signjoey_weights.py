"""From the weights of a SignJoey model to ours."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.network import Network
from slt_fairseq.text.symbols import BLANK, BOS, EOS, PAD, SPECIALS, UNK

Weights = dict[str, Tensor]
TEXT_SPECIALS = {"<unk>": UNK, "<pad>": PAD, "<s>": BOS, "</s>": EOS}
GLOSS_SPECIALS = {"<si>": BLANK, "<unk>": UNK, "<pad>": PAD}
_NEVER = -1e4  # the bias of a symbol that their vocabulary lacks

# Applied in order to each of their names.
_RENAMED = (
    (r"^sgn_embed\.ln", "encoder.frames.projection.linear"),
    (r"^sgn_embed\.norm\.norm", "encoder.frames.projection.norm"),
    (r"^txt_embed\.lut", "decoder.embedding.table"),
    (r"^txt_embed\.liner", "decoder.embedding.projection.linear"),
    (r"^txt_embed\.norm\.norm", "decoder.embedding.projection.norm"),
    (r"^encoder\.layer", "encoder.stack.layer"),
    (r"^nar_decoder\.", "gloss_decoder.stack."),
    (r"^nar_decoder_fc", "gloss_decoder.output"),
    (r"^gloss_output_layer", "ctc"),
    (r"^fire_hidden", "boundaries.hidden"),
    (r"^fire_layer", "boundaries.weight"),
    (r"^decoder\.output_layer", "decoder.output"),
    (r"^(decoder|\w+\.stack)\.layer_norm", r"\1.norm"),
    (r"feed_forward\.layer_norm", "ffn_norm"),
    (r"feed_forward\.pwff_layer\.0", "widen"),
    (r"feed_forward\.pwff_layer\.3", "narrow"),
    (r"\.dec_layer_norm", ".cross_norm"),
    (r"\.(x_)?layer_norm", ".attention_norm"),
    (r"src_src_att|trg_trg_att", "attention"),
    (r"src_trg_att", "cross"),
    (r"cross\.q_layer", "cross.q"),
    (r"\.output_layer", ".out"),
    (r"sample_offsets", "offsets"),
)


def load_signjoey_state(path: Path) -> dict[str, Any]:
    """Their checkpoints hold NumPy scalars too. Anything else that is no plain value is refused."""
    scalar: Any = np.float64(0).__reduce__()[0]
    names = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    kinds = [type(np.dtype(code)) for code in ("f4", "f8", "i4", "i8")]
    try:
        with torch.serialization.safe_globals([*names, np.dtype, *kinds]):
            state = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} holds more than tensors and plain values, so opening it could run code."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except (RuntimeError, EOFError, ValueError, KeyError, IndexError):
        raise InputError(f"{path} is not a whole checkpoint.") from None
    if not isinstance(state, dict) or not isinstance(state.get("model_state"), dict):
        raise InputError(f"{path} has no model_state, so it is not SignJoey's.")
    return state


def renamed(theirs: Mapping[str, Tensor]) -> Weights:
    """Our names, without their tables of positions, which we compute."""
    weights = {}
    for name, value in theirs.items():
        if name.endswith(".pe.pe"):
            continue
        for pattern, replacement in _RENAMED:
            name = re.sub(pattern, replacement, name)
        weights[name] = value
    return weights


def load_into(network: Network, weights: Weights, tokens: list[str], glosses: list[str]) -> None:
    """`weights` come from `renamed`. `tokens` and `glosses` are their whole vocabularies."""
    weights = dict(weights)
    _fuse_projections(weights, halves=network.config.attention == "gloss")
    projection = "decoder.embedding.projection.linear"
    if f"{projection}.weight" not in weights:
        weights[f"{projection}.weight"] = torch.eye(network.config.embed_dim)
        weights[f"{projection}.bias"] = torch.zeros(network.config.embed_dim)
    for name, value in weights.items():
        if name.startswith(("decoder.embedding.table.", "decoder.output.")):
            weights[name] = _in_our_order(value, tokens, TEXT_SPECIALS, "txt.vocab")
        elif name.startswith(("ctc.", "gloss_decoder.output.")):
            weights[name] = _in_our_order(value, glosses, GLOSS_SPECIALS, "gls.vocab")
    _require_fit(weights, network.state_dict())
    network.load_state_dict(weights)


def _fuse_projections(weights: Weights, halves: bool) -> None:
    """GASLT's release samples the encoder's keys and values half in padding, which halves them."""
    for name in [name for name in weights if ".k_layer." in name]:
        module, _, kind = name.partition(".k_layer.")
        letters = "kv" if module.endswith(".cross") else "qkv"
        parts = []
        for letter in letters:
            part = weights.pop(f"{module}.{letter}_layer.{kind}")
            is_halved = halves and letter != "q" and module.startswith("encoder.")
            parts.append(part / 2 if is_halved else part)
        weights[f"{module}.{letters}.{kind}"] = torch.cat(parts)


def _in_our_order(rows: Tensor, symbols: list[str], specials: dict[str, int], file: str) -> Tensor:
    if len(rows) != len(symbols):
        raise InputError(f"the weights have {len(rows)} symbols, but {file} has {len(symbols)}.")
    lacking = _NEVER if rows.ndim == 1 else 0.0
    head = rows.new_full((len(SPECIALS), *rows.shape[1:]), lacking)
    head[list(specials.values())] = rows[: len(specials)]
    return torch.cat([head, rows[len(specials) :]])


def _require_fit(weights: Weights, expected: Mapping[str, Tensor]) -> None:
    for name in weights:
        if name not in expected:
            raise InputError(f"it has the weights {name}, for which our network has no place.")
    for name, ours in expected.items():
        if name not in weights:
            raise InputError(f"config.yaml describes the weights {name}, which it lacks.")
        if weights[name].shape != ours.shape:
            raise InputError(
                f"{name} has the shape {tuple(weights[name].shape)}, "
                f"but config.yaml describes {tuple(ours.shape)}."
            )
