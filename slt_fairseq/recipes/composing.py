"""Recipes as plain settings, for callers that change them before hydra sees them."""

from collections.abc import Iterable
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from slt_fairseq.common.errors import InputError

FOLDER = Path(__file__).parent


def compose(fragments: Iterable[str]) -> DictConfig:
    """Merge packaged fragments, such as "schedule/linear". Later ones win."""
    return _merged(read_recipe(FOLDER / f"{name}.yaml") for name in fragments)


def read_recipe(path: Path, root: Path | None = None) -> DictConfig:
    """A recipe's settings, with those of the fragments in its `defaults` list, as hydra joins them.

    Fragments are looked up in `root`, which is the recipe's own folder, and then in the package.
    """
    root = root or path.parent
    own = OmegaConf.load(path)
    assert isinstance(own, DictConfig)
    entries = list(own.pop("defaults", []))
    if "_self_" not in entries:
        entries.append("_self_")
    parts = []
    for entry in entries:
        if entry == "_self_":
            parts.append(own)
        else:
            parts.append(read_recipe(_fragment(entry, root, path), root))
    return _merged(parts)


def packaged_recipes() -> list[str]:
    """The names of the fragments that are whole recipes."""
    papers = sorted(f"papers/{path.stem}" for path in FOLDER.glob("papers/*.yaml"))
    return [*papers, "memorize"]


def packaged_recipe(name: str) -> DictConfig:
    if name not in packaged_recipes():
        raise InputError(f"there is no recipe {name!r}, only {', '.join(packaged_recipes())}.")
    return compose([name])


def _fragment(entry: object, root: Path, recipe: Path) -> Path:
    for folder in (root, FOLDER.parent):
        path = folder / f"{str(entry).lstrip('/')}.yaml"
        if path.is_file():
            return path
    raise InputError(f"{recipe}: its defaults list has {entry}, which names no fragment.")


def _merged(parts: Iterable[DictConfig]) -> DictConfig:
    settings = OmegaConf.merge({}, *parts)
    assert isinstance(settings, DictConfig)
    return settings
