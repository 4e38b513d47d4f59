"""From SignJoey's config.yaml to a recipe. SimulSLT's and GASLT's releases extend that file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from slt_fairseq.common.errors import InputError, first_line
from slt_fairseq.common.files import read_text
from slt_fairseq.recipes import compose

_REQUIRED = object()
# Their key, our key, and their default.
_COPIED = (
    ("training.random_seed", "common.seed", 42),
    ("training.logging_freq", "common.log_interval", 100),
    ("training.validation_freq", "dataset.validate_interval_updates", 100),
    ("training.epochs", "optimization.max_epoch", 0),
    ("training.learning_rate_min", "optimization.stop_min_lr", 1e-8),
    ("training.clip_grad_norm", "optimization.clip_norm", 0.0),
    ("training.betas", "optimizer.adam_betas", [0.9, 0.999]),
    ("training.eps", "optimizer.adam_eps", 1e-8),
    ("training.weight_decay", "optimizer.weight_decay", 0.0),
    ("training.patience", "lr_scheduler.lr_patience", 10),
    ("training.decrease_factor", "lr_scheduler.lr_shrink", 0.1),
    ("training.label_smoothing", "criterion.label_smoothing", 0.0),
    ("training.eval_translation_beam_size", "task.valid_beam", 1),
    ("model.encoder.num_layers", "model.encoder_layers", 8),
    ("model.decoder.num_layers", "model.decoder_layers", 4),
    ("model.encoder.dropout", "model.dropout", 0.1),
    ("model.decoder.dropout", "model.decoder_dropout", 0.1),
    ("model.encoder.embeddings.dropout", "model.embed_dropout", 0.1),
)
# Ours has one value for both the encoder and the decoder.
_SHARED = (
    ("hidden_size", "model.embed_dim", 512),
    ("ff_size", "model.ffn_dim", 2048),
    ("num_heads", "model.heads", 8),
    ("embeddings.activation_type", "model.embed_activation", None),
)
# Our training always does what these values say.
_AS_OURS = {
    "training.optimizer": "adam",
    "training.scheduling": "plateau",
    "training.batch_type": "sentence",
    "training.translation_normalization": "batch",
    "training.translation_loss_weight": 1,
    "training.eval_metric": "bleu",
    "training.early_stopping_metric": "eval_metric",
    "training.shuffle": True,
    "training.reset_best_ckpt": False,
    "training.reset_scheduler": False,
    "training.reset_optimizer": False,
    "data.random_train_subset": -1,
    "data.random_dev_subset": -1,
    "model.initializer": "xavier",
    "model.embed_initializer": "xavier",
    "model.bias_initializer": "zeros",
    "model.init_gain": 1,
    "model.embed_init_gain": 1,
    "model.tied_softmax": False,
}
# These name files and machines, or are implied by the weights' shapes.
_NO_SETTINGS = (
    *("name", "data.data_path", "data.version", "data.sgn", "data.txt", "data.gls"),
    *("data.train", "data.dev", "data.test", "data.feature_size"),
    *("training.model_dir", "training.overwrite", "training.use_cuda", "training.num_valid_log"),
    *("model.encoder.embeddings.embedding_dim", "model.decoder.embeddings.embedding_dim"),
)
_ADVICE = {
    "testing.": "`slt tune` searches the beam and the length penalty",
    "model.word_vectors": "to train anew, give them to `slt prepare --vectors`",
    "model.sim_": "`slt prepare` makes the sentence embeddings",
}


class SignJoeySettings:
    """A config.yaml, which remembers the settings that nobody has taken."""

    def __init__(self, path: Path) -> None:
        try:
            content = yaml.safe_load(read_text(path))
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not plain YAML ({first_line(error)}).") from None
        if not isinstance(content, dict):
            raise InputError(f"{path} is not SignJoey's configuration.")
        self.path = path
        self._values = dict(_flattened(content))
        self._taken = set(_NO_SETTINGS)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def take(self, key: str, default: Any = _REQUIRED) -> Any:
        self._taken.add(key)
        value = self._values.get(key)
        if value is not None:
            return value
        if default is _REQUIRED:
            raise InputError(f"{self.path} has no {key}.")
        return default

    def require(self, key: str, *allowed: Any, default: Any = None) -> Any:
        """Take a setting on which the model's translations depend."""
        value = self.take(key, default)
        if value not in allowed:
            choices = " or ".join(map(str, allowed))
            raise InputError(f"{self.path}: {key} is {value}, but only {choices} can be imported.")
        return value

    def take_if(self, key: str, value: Any) -> None:
        if self._values.get(key) == value:
            self._taken.add(key)

    def left_out(self) -> list[str]:
        """A line for each setting that has not been carried over."""
        lines = []
        for key, value in self._values.items():
            if key in self._taken or (key in _AS_OURS and _AS_OURS[key] == value):
                continue
            advice = [f" ({text})" for start, text in _ADVICE.items() if key.startswith(start)]
            lines.append(f"{key}: {value}{''.join(advice)}")
        return lines


def recipe_from(theirs: SignJoeySettings, frame_ms: float) -> DictConfig:
    """Refuses a network that ours cannot express."""
    recipe = compose(["base", "network/signjoey", "schedule/plateau"])
    for key, value in (_network(theirs, frame_ms) | _training(theirs)).items():
        OmegaConf.update(recipe, key, value, merge=False)
    theirs.take_if("model.decoder.embeddings.dropout", recipe.model.embed_dropout)
    return recipe


def _training(theirs: SignJoeySettings) -> dict[str, Any]:
    ours = {our: _number(theirs.take(their, default)) for their, our, default in _COPIED}
    alpha = theirs.take("training.eval_translation_beam_alpha", -1)
    return ours | {
        "dataset.batch_size": theirs.take("training.batch_size", 32),
        "optimization.lr": [_number(theirs.take("training.learning_rate", 3e-4))],
        "optimization.update_freq": [theirs.take("training.batch_multiplier", 1)],
        "generation.beam": ours["task.valid_beam"],
        "generation.lenpen": float(max(alpha, 0)),  # their -1 is no penalty
    }


def _network(theirs: SignJoeySettings, frame_ms: float) -> dict[str, Any]:
    kind = theirs.require("model.encoder.type", "transformer", "deformable_transformer")
    theirs.require("model.decoder.type", "transformer")
    for side in ("encoder", "decoder"):
        theirs.require(f"model.{side}.embeddings.norm_type", "batch")
        theirs.require(f"model.{side}.embeddings.activation_type", "softsign", "relu")
        theirs.require(f"model.{side}.embeddings.scale", False, default=False)
    ctc_weight = theirs.take("training.recognition_loss_weight", 1.0)
    ours = {
        "model._name": "joint_slt",
        "model.ctc_head": "auto" if ctc_weight else "none",
        "criterion._name": "label_smoothed_kt",
        "criterion.ctc_weight": ctc_weight,
    }
    for their, our, default in _SHARED:
        ours[our] = theirs.take(f"model.encoder.{their}", default)
        theirs.require(f"model.decoder.{their}", ours[our], default=default)
    if kind == "deformable_transformer":
        return ours | _gaslt(theirs)
    if "model.wait_k_method" in theirs:
        return ours | _simulslt(theirs, frame_ms)
    return ours


def _gaslt(theirs: SignJoeySettings) -> dict[str, Any]:
    theirs.require("model.encoder.attentions_type", "local")
    theirs.require("model.encoder.query_type", "not")
    theirs.take("model.encoder.query_nb", None)  # only other query types use it
    windows = theirs.take("model.encoder.num_keys")
    theirs.require("model.encoder.num_keys", windows[:1] * len(windows))
    pooling = theirs.require("model.sentence_embedding_mod", "mean", "max", default="mean")
    return {
        "model._name": "gaslt",
        "model.window": windows[0],
        "model.sentence_pooling": pooling,
        "criterion.kt_weight": theirs.take("model.sim_loss_weight", 0),
    }


def _simulslt(theirs: SignJoeySettings, frame_ms: float) -> dict[str, Any]:
    ours = {
        "model._name": "simulslt",
        "model.fusion": "add" if theirs.take("model.is_reencoder", True) else "none",
        "criterion._name": "ctc_distillation",
        "task.waitk": str(theirs.take("model.wait_k", 1)),
    }
    static_frames = theirs.take("model.static_gls_len", 0)
    if static_frames > 0:
        theirs.take("model.wait_k_method", None)
        return ours | {"model.segments": "static", "model.segment_ms": static_frames * frame_ms}
    theirs.require("model.wait_k_method", "fire")
    for name in ("hidden_size", "ff_size", "num_heads", "dropout"):
        theirs.take_if(f"model.fire_decoder.{name}", theirs.take(f"model.encoder.{name}", None))
    layers = theirs.take("model.fire_decoder.num_layers", 8)
    return ours | {"model.gloss_decoder": "bidirectional", "model.gloss_decoder_layers": layers}


def _number(value: Any) -> Any:
    """YAML 1.1 takes 1e-7 for text, since it has no decimal point."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        raise InputError(f"{value!r} in config.yaml must be a number.") from None


def _flattened(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
