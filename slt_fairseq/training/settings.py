"""From the rules' choices and the user's changes to the settings that fairseq takes."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

import slt_fairseq
from slt_fairseq.common.errors import InputError, first_line
from slt_fairseq.recipes import compose
from slt_fairseq.training.rules.choice import Choice

VALIDATIONS = 10
WARMUP_SHARE = 0.1

_PLACES = {"task.data": "the prepared folder", "checkpoint.save_dir": "--out"}
_LISTS = ("optimization.lr", "optimization.update_freq")


def parse_changes(pairs: Iterable[str]) -> dict[str, Any]:
    """Read KEY=VALUE pairs. Hydra's leading + is allowed, and never needed."""
    changes = {}
    for pair in pairs:
        key, equals, text = pair.lstrip("+").partition("=")
        if not equals or "." not in key:
            raise InputError(f"{pair} is not a setting. Write one as in model.dropout=0.3.")
        if key in changes:
            raise InputError(f"{key} is given twice.")
        try:
            parsed = OmegaConf.from_dotlist([f"value={text}"])
        except (yaml.YAMLError, OmegaConfBaseException):
            raise InputError(f"{pair}: the value cannot be read.") from None
        plain: Any = OmegaConf.to_container(parsed)
        changes[key] = plain["value"]
    return changes


def apply_choices(settings: DictConfig, choices: Iterable[Choice]) -> None:
    for choice in choices:
        if choice.fragment:
            settings.merge_with(compose([choice.fragment]))
        apply_changes(settings, choice.settings)


def apply_changes(settings: DictConfig, changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if key in _PLACES:
            raise InputError(f"{key} cannot be changed here: it follows from {_PLACES[key]}.")
        if key in _LISTS and not isinstance(value, list):
            value = [value]
        try:
            OmegaConf.update(settings, key, value)
        except (OmegaConfBaseException, TypeError, ValueError) as error:
            raise InputError(f"{key}={value}: {first_line(error)}") from None


def fit_schedule(settings: DictConfig, updates: int) -> None:
    """Set the number of updates, and what follows from it unless it is set already."""
    if not isinstance(updates, int) or updates < 1:
        raise InputError(f"optimization.max_update must be a whole number above 0, not {updates}.")
    settings.optimization.max_update = updates
    settings.dataset.setdefault("validate_interval_updates", -(-updates // VALIDATIONS))
    if settings.lr_scheduler._name == "polynomial_decay":
        settings.lr_scheduler.setdefault("warmup_updates", int(WARMUP_SHARE * updates))


def set_places(settings: DictConfig, data: Path, save_dir: Path) -> None:
    """With whole paths, the equivalent fairseq command works from any folder."""
    settings.task.data = str(data.resolve())
    settings.checkpoint.save_dir = str(save_dir.resolve())
    user_dir = Path(settings.common.user_dir)
    if user_dir.name == "slt_fairseq":
        user_dir = Path(slt_fairseq.__file__).parent
    settings.common.user_dir = str(user_dir.resolve())


def fairseq_config(settings: DictConfig) -> DictConfig:
    """What `fairseq-hydra-train` makes of these settings. Refuses any that it does not know."""
    from fairseq.dataclass.configs import FairseqConfig
    from fairseq.dataclass.initialize import add_defaults
    from fairseq.utils import import_user_module

    own = OmegaConf.masked_copy(settings, [str(key) for key in settings if key != "hydra"])
    import_user_module(own.common)
    schema = OmegaConf.structured(FairseqConfig)
    for section in own:
        _refuse_unknown(str(section), own[section], schema)
    try:
        merged = OmegaConf.merge(schema, own)
        assert isinstance(merged, DictConfig)
        add_defaults(merged)
        config = OmegaConf.create(OmegaConf.to_container(merged, resolve=True, enum_to_str=True))
    except OmegaConfBaseException as error:
        raise InputError(f"the setting {error.full_key}: {first_line(error)}.") from None
    assert isinstance(config, DictConfig)
    OmegaConf.set_struct(config, True)
    return config


def _refuse_unknown(section: str, given: DictConfig, schema: DictConfig) -> None:
    from fairseq.models import MODEL_DATACLASS_REGISTRY
    from fairseq.registry import REGISTRIES
    from fairseq.tasks import TASK_DATACLASS_REGISTRY

    registries = {name: entry["dataclass_registry"] for name, entry in REGISTRIES.items()}
    registries.update(model=MODEL_DATACLASS_REGISTRY, task=TASK_DATACLASS_REGISTRY)
    _require_among(section, map(str, schema), "section of settings")
    if section in registries:
        name = str(given.get("_name"))
        _require_among(name, registries[section], section)
        known = registries[section][name].__dataclass_fields__
    else:
        known = schema[section]
    for key in given:
        _require_among(f"{section}.{key!s}", [f"{section}.{each}" for each in known], "setting")


def _require_among(name: str, known: Iterable[str], kind: str) -> None:
    known = list(known)
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"there is no {kind} {name} in this recipe.{hint}")
