"""Declaring and checking the fields of a config, each of which is also a flag."""

from dataclasses import field
from typing import Any

from slt_fairseq.common.errors import InputError


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_choice(config: Any, name: str, choices: Any) -> None:
    value = getattr(config, name)
    if value not in choices:
        raise InputError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}.")


def require_at_least(config: Any, least: float, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if value is not None and not value >= least:
            raise InputError(f"{flag(name)} must be at least {least}, not {value}.")


def require_share(config: Any, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if value is not None and not 0 <= value < 1:
            raise InputError(f"{flag(name)} must be at least 0 and below 1, not {value}.")
