"""Checking the options of fairseq's commands, before fairseq stumbles over them or ignores them."""

import ast
import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from fairseq.criterions import CRITERION_REGISTRY
from fairseq.dataclass.configs import FairseqConfig
from fairseq.models import MODEL_REGISTRY
from hydra.core.hydra_config import HydraConfig
from omegaconf.errors import OmegaConfBaseException

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError, exit_on_bad_input, first_line
from slt_fairseq.common.options import flag, require_at_least
from slt_fairseq.criterions.base import SignCriterion
from slt_fairseq.models.architectures import SignModel
from slt_fairseq.tasks import generation, lifetime, results, setting_names, stock_options
from slt_fairseq.tasks.config import SignToTextConfig

_CHOSEN_BY_NAME = ("criterion", "optimizer", "lr_scheduler", "scoring", "bpe", "tokenizer")
_ONLY_IN_TRAINING = ("init_encoder", "time_stretch", "bucket_batches")
_ONLY_IN_GENERATING = ("whole_sentence_beam", "live", "glosses", "consensus")
_TASK_OPTIONS_WITHOUT_EFFECT = {
    "train": _ONLY_IN_GENERATING,
    "generate": (*_ONLY_IN_TRAINING, "valid_beam"),
    "validate": (*_ONLY_IN_TRAINING, *_ONLY_IN_GENERATING, "policy", "search_ctc_weight"),
}
_VALIDATION_FRAMES = 12_000  # in a batch, as in fairseq-generate


def adapt(parser: ArgumentParser) -> None:
    """Give one of fairseq's parsers the task's defaults, and have it check what it parses."""
    lifetime.explain_errors()
    command = _command_of(parser)
    # Reading a batch is quick, and a worker process costs more than it saves.
    parser.set_defaults(num_workers=0, data_buffer_size=0)
    if command == "train":
        parser.set_defaults(best_checkpoint_metric="bleu4")
    if command == "generate":
        parser.set_defaults(**generation.UNSET)
    parse = parser.parse_args

    @exit_on_bad_input()
    def parse_and_check(*arguments: Any, **options: Any) -> Namespace:
        args = parse(*arguments, **options)
        _complete(args, command)
        check(vars(args), command)
        if command == "generate" and args.results_path:
            results.stage_next_run()
        return args

    parser.parse_args = parse_and_check  # type: ignore[method-assign, assignment]


def check_early_under_hydra() -> None:
    """fairseq-hydra-train imports the plugin, and uses the settings before it makes the task."""
    train: Any = sys.modules.get("fairseq_cli.train")
    if train is None or not HydraConfig.initialized():
        return
    add_defaults = train.add_defaults

    @exit_on_bad_input()
    def add_and_check(run: Any) -> None:
        try:
            add_defaults(run)
            if getattr(run.task, "_name", None) == "sign_to_text":
                check_run(run, "train")
                Path(run.checkpoint.save_dir).mkdir(parents=True, exist_ok=True)
        except OmegaConfBaseException as error:
            raise InputError(f"the setting {error.full_key}: {first_line(error)}") from None

    train.add_defaults = add_and_check


def check_run(run: Any, command: str) -> None:
    """Check a whole configuration, which may have come from hydra and not from a parser."""
    setting_names.require_known_names(run, _sections())
    values = {name: run.task[name] for name in run.task}
    for section in reversed(_sections()):  # the later ones repeat options of the earlier
        values.update(run[section].items())
    values.update({name: getattr(run[name], "_name", None) for name in _CHOSEN_BY_NAME})
    values["arch"] = getattr(run.model, "_name", None)
    check(values, command)


def check(values: Mapping[str, Any], command: str) -> None:
    """Refuse, by name, what `fairseq-COMMAND` would fail on or ignore. `values` are its options."""
    if command not in stock_options.WORKING:
        raise InputError(
            f"sign_to_text does not support fairseq-{command}, which reads text. Use "
            "`slt prepare` for a corpus, and `slt translate CKPT FILE` to translate a recording."
        )
    _check_names(values, command)
    _check_choices(values)
    for name, least in stock_options.AT_LEAST.items():
        if isinstance(values.get(name), int | float):
            require_at_least(Namespace(**{name: values[name]}), least, name)
    if values["required_batch_size_multiple"] not in (1, 8):
        raise InputError(
            "clips lie end to end, so --required-batch-size-multiple gains nothing. Leave it out."
        )
    if values["precision"] == "int8" and command != "generate":
        raise InputError(f"--precision int8 is for translating, not for fairseq-{command}.")
    if command == "train":
        _check_training(values)
    else:
        _check_checkpoints(values, command)
    _check_devices(values, command)


@cache
def stock_defaults() -> dict[str, Any]:
    """Of every option in the installed fairseq's own sections."""
    defaults: dict[str, Any] = {}
    for section in _sections():
        for field in fields(getattr(FairseqConfig(), section)):
            make = field.default_factory
            defaults.setdefault(field.name, field.default if make is MISSING else make())
    del defaults["_name"]
    return defaults


@cache
def _sections() -> list[str]:
    whole = FairseqConfig()
    return [field.name for field in fields(whole) if is_dataclass(getattr(whole, field.name))]


def _command_of(parser: ArgumentParser) -> str:
    marks = {
        "buffer_size": "interactive",
        "context_window": "eval-lm",
        "destdir": "preprocess",
        "beam": "generate",
        "max_update": "train",
    }
    for option, command in marks.items():
        if parser.get_default(option) is not None:
            return command
    return "validate"


def _complete(args: Namespace, command: str) -> None:
    """Choose what fairseq would otherwise stop for."""
    if command == "validate" and args.batch_size is None and args.max_tokens is None:
        args.max_tokens = _VALIDATION_FRAMES
    if getattr(args, "total_num_update", 0) is None:
        args.total_num_update = getattr(args, "max_update", 0)
    gpus = torch.cuda.device_count()
    has_peers = getattr(args, "distributed_init_method", None) is not None
    if has_peers and (args.cpu or not gpus):
        args.distributed_backend = "gloo"
        args.distributed_no_spawn = True  # fairseq starts a process for each GPU, so none
    elif command == "train" and args.cpu and args.distributed_world_size == gpus:
        args.distributed_world_size = 1  # fairseq's default counts the GPUs even so


def _is_given(value: Any, default: Any) -> bool:
    if isinstance(default, str) and default.startswith("${"):  # it follows another option
        return False
    return bool(value or default) and value != default and str(value) != str(default)


def _check_names(values: Mapping[str, Any], command: str) -> None:
    defaults = dict(stock_defaults())
    for name in _TASK_OPTIONS_WITHOUT_EFFECT[command]:
        defaults[name] = getattr(SignToTextConfig, name)
    for name, default in defaults.items():
        if name in stock_options.WORKING[command] or name not in values:
            continue
        if not _is_given(values[name], default):
            continue
        if name in stock_options.REFUSED:
            way = stock_options.REFUSED[name]
            raise InputError(f"sign_to_text does not support {flag(name)}. {way}")
        raise InputError(f"{flag(name)} has no effect in fairseq-{command}. Leave it out.")


def _check_choices(values: Mapping[str, Any]) -> None:
    def as_typed(name: str, choice: str | None) -> str | None:
        if not values.get(name) or choice not in (None, str(values[name])):
            return None
        return f"{flag(name)} {choice}" if choice else flag(name)

    for option, way in stock_options.REFUSED_CHOICES.items():
        if as_typed(*option):
            raise InputError(f"sign_to_text does not support {as_typed(*option)}. {way}")
    for option, (module, way) in stock_options.NEED_LIBRARIES.items():
        if as_typed(*option) and find_spec(module) is None:
            raise InputError(f"{as_typed(*option)} needs the library {module}: install it. {way}")


def _check_training(values: Mapping[str, Any]) -> None:
    _require_ours("arch", values["arch"], MODEL_REGISTRY, SignModel)
    _require_ours("criterion", values["criterion"], CRITERION_REGISTRY, SignCriterion)
    if Path(values["save_dir"]).is_file():
        raise InputError(f"--save-dir {values['save_dir']} is a file. Name a folder.")
    if values["optimizer"] is None:
        raise InputError("training needs an optimiser. Pass --optimizer adam_l2.")
    if values["batch_size"] is None and values["max_tokens"] is None:
        raise InputError("training needs --batch-size, in clips, or --max-tokens, in frames.")
    if not isinstance(values["update_freq"], str) and min(values["update_freq"]) < 1:
        raise InputError(f"--update-freq must be at least 1, not {min(values['update_freq'])}.")
    try:
        dict(ast.literal_eval(values["optimizer_overrides"]))
    except (SyntaxError, TypeError, ValueError):
        raise InputError("--optimizer-overrides takes a dictionary: \"{'lr': 1e-4}\".") from None
    if values["keep_best_checkpoints"] > 0 and "_" in (values["checkpoint_suffix"] or ""):
        raise InputError("with --keep-best-checkpoints, --checkpoint-suffix must have no '_'.")
    precisions = [flag(name) for name in ("fp16", "amp") if values[name]]
    if values["precision"] != "auto":
        precisions.append(f"--precision {values['precision']}")
    if len(precisions) > 1:
        raise InputError(f"give {precisions[0]} or {precisions[1]}, not both.")
    if values["disable_validation"] and values["lr_scheduler"] == "validation_plateau":
        raise InputError(
            "with --disable-validation, --lr-scheduler validation_plateau never lowers the rate. "
            "Use polynomial_decay."
        )


def _require_ours(option: str, name: str | None, registry: Mapping[str, type], base: type) -> None:
    ours = [key for key, kind in registry.items() if issubclass(kind, base)]
    if name not in ours:
        raise InputError(f"sign_to_text needs one of these as {flag(option)}: {', '.join(ours)}.")


def _check_checkpoints(values: Mapping[str, Any], command: str) -> None:
    if not values["path"]:
        raise InputError(f"fairseq-{command} needs a checkpoint. Pass it as --path.")
    paths = values["path"].split(os.pathsep)
    if len(paths) > 1 and command == "validate":
        raise InputError("--path takes one checkpoint here. fairseq-generate runs ensembles.")
    for path in paths:
        checkpoint = Checkpoint(path.replace(".pt", f"{values.get('checkpoint_suffix') or ''}.pt"))
        if command == "validate" and not checkpoint.is_from_training:
            raise InputError(f"{path} does not say how it was trained. Use `slt evaluate` on it.")


def _check_devices(values: Mapping[str, Any], command: str) -> None:
    processes = values["distributed_world_size"]
    gpus = torch.cuda.device_count()
    if values["profile"] and not gpus:
        raise InputError("--profile needs a GPU. On a CPU, use `python -m cProfile`.")
    if processes > 1 and command == "generate":
        raise InputError(
            "sign_to_text does not support --num-shards or --distributed-world-size here. "
            + stock_options.REFUSED["num_shards"]
        )
    in_slurm = "SLURM_JOB_NODELIST" in os.environ and shutil.which("scontrol")
    is_launched = gpus > 0 and ("WORLD_SIZE" in os.environ or in_slurm)
    if processes > max(gpus, 1) and not values["distributed_init_method"] and not is_launched:
        raise InputError(
            f"--distributed-world-size is {processes}, but there are {gpus} GPUs. To train on "
            "CPUs, start each process with --distributed-init-method and --distributed-rank."
        )
