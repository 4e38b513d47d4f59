"""Catching the one way in which a recipe made of fragments loses a setting in silence."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from slt_fairseq.common.errors import InputError
from slt_fairseq.recipes.composing import read_recipe

SEARCH_PATH = "pkg://slt_fairseq"


def check_running_recipe() -> None:
    """Under `fairseq-hydra-train`, check the recipe that it was given."""
    if not HydraConfig.initialized():
        return
    hydra = HydraConfig.get()
    name = str(hydra.job.config_name).removesuffix(".yaml")
    for source in hydra.runtime.config_sources:
        path = Path(source.path, f"{name}.yaml")
        if source.schema == "file" and path.is_file():
            require_own_settings_hold(path)
            return


def require_own_settings_hold(path: Path) -> None:
    """Refuse a recipe whose own settings its fragments overrule, or the other way round.

    fairseq fills a recipe with all its defaults before hydra adds the fragments. So the recipe
    must come first in its `defaults` list, where the fragments have the last word.
    """
    own = _leaves_of(OmegaConf.load(path))
    entries = own.pop("defaults", [])
    uses_fragments = SEARCH_PATH in own.get("hydra.searchpath", [])
    if not uses_fragments or not entries or not all(isinstance(entry, str) for entry in entries):
        return
    if entries[0] != "_self_":
        raise InputError(
            f"{path}: put _self_ first in `defaults`, or fairseq's defaults overrule the fragments."
        )
    composed = _leaves_of(read_recipe(path))
    for key, value in own.items():
        if composed.get(key, value) != value:
            raise InputError(
                f"{path} sets {key} to {value}, but one of its fragments overrules that with "
                f"{composed[key]}. Move the setting to the command line, as {key}=VALUE, "
                "or to a fragment of your own at the end of `defaults`."
            )


def _leaves_of(settings: Any) -> dict[str, Any]:
    return dict(_leaves(OmegaConf.to_container(settings)))


def _leaves(plain: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in plain.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
