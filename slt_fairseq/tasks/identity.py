"""Telling whether a command continues a checkpoint's training, or means another one."""

import logging
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from omegaconf import OmegaConf

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.nn.simultaneous import build_network

logger = logging.getLogger(__name__)

_ADVICE = "Use a new --save-dir, with --finetune-from-model to build on it."
_KEEP_THEIR_RATE = ("validation_plateau", "reduce_lr_on_plateau")
# These follow from other settings, or may change when a training is moved or made longer.
_FREE = ("_name", "lr", "total_num_update", "max_update", "teacher", "tpu", "sentence_avg")


def require_same_symbols(before: ModelSpec, now: ModelSpec) -> None:
    try:
        before.corpus.require_same_interface(now.corpus)
    except InputError as error:
        raise InputError(f"{error} {_ADVICE}") from None
    if before.corpus.glosses != now.corpus.glosses and now.config.ctc_head != "none":
        raise InputError(f"its glosses are not the corpus's. {_ADVICE}")


def require_same_weights(checkpoint: Checkpoint, spec: ModelSpec) -> None:
    """For --restore-file with --reset-optimizer, where fairseq loads every tensor or none."""
    with torch.random.fork_rng(devices=[]):
        wanted = build_network(spec.config, spec.sizes).state_dict()
    if _shapes(wanted) != _shapes(checkpoint.weights()):
        raise InputError("it is another model. --finetune-from-model takes all of it that fits.")


def require_same_run(checkpoint: Checkpoint, run: Any, spec: ModelSpec, has_ended: bool) -> None:
    """Some settings may change on the way, but not once there is nothing left to train."""
    if checkpoint.spec.corpus.fingerprint != spec.corpus.fingerprint:
        raise InputError(f"it was trained on other data. {_ADVICE}")
    before = _sections(checkpoint.state["cfg"])
    now = _sections(run)
    fixed = _changes(_fixed(before, checkpoint.spec, run), _fixed(now, spec, run))
    if fixed:
        raise InputError(f"it was trained with {fixed[0]}. {_ADVICE}")
    changes = _changes(_adjustable(before), _adjustable(now))
    if changes and has_ended:
        raise InputError(f"it was trained to its end with {changes[0]}. {_ADVICE}")
    for change in changes:
        logger.warning(f"until now, {checkpoint.path} was trained with {change}")


def _fixed(sections: Mapping[str, Any], spec: ModelSpec, run: Any) -> dict[str, Any]:
    """What makes a training the one it is, and what fairseq would take from the checkpoint."""
    settings = {
        "arch": sections["model"]["_name"],
        "criterion": sections["criterion"]["_name"],
        **asdict(spec.config),
        "waitk": sections["task"]["waitk"],
        "seed": sections["common"]["seed"],
        "best_checkpoint_metric": sections["checkpoint"]["best_checkpoint_metric"],
    }
    if run.checkpoint.reset_optimizer:
        return settings
    settings["optimizer"] = sections["optimizer"]["_name"]
    settings["fp16"] = sections["common"]["fp16"]
    settings["amp"] = sections["common"]["amp"]
    if run.checkpoint.optimizer_overrides == "{}":
        settings.update(_own(sections["optimizer"]))
    if not run.checkpoint.reset_lr_scheduler:
        settings["lr_scheduler"] = sections["lr_scheduler"]["_name"]
        if settings["lr_scheduler"] in _KEEP_THEIR_RATE:
            settings["lr"] = sections["optimization"]["lr"]
    return settings


def _adjustable(sections: Mapping[str, Any]) -> dict[str, Any]:
    named = {
        "optimization": ("lr", "clip_norm", "update_freq"),
        "dataset": ("batch_size", "max_tokens", "train_subset", "valid_subset"),
        "task": ("time_stretch", "bucket_batches", "valid_beam", "search_ctc_weight"),
    }
    settings = {**_own(sections["criterion"]), **_own(sections["lr_scheduler"])}
    settings["teacher"] = "given" if sections["criterion"].get("teacher") else "absent"
    for section, names in named.items():
        present = sections[section]
        settings.update({name: present[name] for name in names if name in present})
    return settings


def _own(section: Mapping[str, Any]) -> dict[str, Any]:
    if "save_dir" in section:  # one of fairseq's older parts, which is given every option
        return {}
    return {name: value for name, value in section.items() if name not in _FREE}


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """A setting that an older checkpoint does not know is no change."""
    return [
        f"{flag(name)} {before[name]}, not {value}"
        for name, value in now.items()
        if name in before and before[name] != value
    ]


def _sections(run: Any) -> dict[str, Any]:
    plain: Any = run
    if OmegaConf.is_config(run):
        plain = OmegaConf.to_container(run, resolve=True, enum_to_str=True)
    return {
        name: vars(section) if isinstance(section, Namespace) else section
        for name, section in plain.items()
    }


def _shapes(weights: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.shape for name, value in weights.items()}
