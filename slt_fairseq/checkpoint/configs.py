"""A network's settings as plain values, and back. An extension's own settings travel too."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig


def network_config(settings: Any, kind: type[NetworkConfig]) -> NetworkConfig:
    """Pick the fields of `kind` out of an object that has them as attributes."""
    names = _names(kind)
    # An architecture's class only changes defaults, and is not known outside fairseq.
    plainest = [base for base in kind.__mro__ if _is_config(base) and _names(base) == names][-1]
    return plainest(**{name: _plain(getattr(settings, name)) for name in names})


def config_to_plain(config: NetworkConfig) -> dict[str, Any]:
    settings = asdict(config)
    plain = {
        "simultaneous": isinstance(config, SimultaneousConfig),
        "network": {name: settings[name] for name in _names(type(config))},
    }
    if type(config) in (NetworkConfig, SimultaneousConfig):
        return plain
    return {**plain, "config_class": type(config).__name__}


def config_from_plain(plain: Mapping[str, Any]) -> NetworkConfig:
    kind = SimultaneousConfig if plain["simultaneous"] else NetworkConfig
    if "config_class" in plain:
        kind = _imported_subclass(plain["config_class"])
    require_known(plain["network"], _names(kind))
    return kind(**plain["network"])


def require_known(settings: Iterable[str], known: Iterable[str]) -> None:
    unknown = sorted(set(settings).difference(known))
    if unknown:
        raise InputError(
            f"it has the setting {', '.join(unknown)}, which this release lacks. "
            "Upgrade slt-fairseq, and any extension that the model was trained with."
        )


def _imported_subclass(name: str) -> type[NetworkConfig]:
    """A checkpoint never imports code, so the user must have done that."""
    for kind in _subclasses(NetworkConfig):
        if kind.__name__ == name:
            return kind
    raise InputError(
        f"its settings are of the class {name}, from an extension. Pass that module as --user-dir."
    )


def _subclasses(kind: type[NetworkConfig]) -> Iterator[type[NetworkConfig]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _is_config(kind: type) -> bool:
    return issubclass(kind, NetworkConfig)


def _names(kind: type) -> list[str]:
    """Without fairseq's own `_name`."""
    return sorted(field.name for field in fields(kind) if not field.name.startswith("_"))


def _plain(value: Any) -> Any:
    """hydra has lists and dictionaries of its own, which no checkpoint may hold."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return value
