"""Dataclasses whose fields are both keywords of a Python function and flags of `slt`."""

import os
from argparse import _ActionsContainer
from collections.abc import Iterable
from dataclasses import field, fields
from pathlib import Path
from typing import Any, TypeVar

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag

Options = TypeVar("Options")
_PATH_METAVARS = ("FILE", "DIR")


def cli_option(default: Any, help: str, metavar: str | None = None, **argument: Any) -> Any:
    """A field. `argument` goes to argparse. The metavars FILE and DIR make the value a path."""
    if default is False:
        argument["action"] = "store_true"
    else:
        argument["metavar"] = metavar
    if metavar in _PATH_METAVARS:
        argument["type"] = Path
    return field(default=default, metadata={"help": help, **argument})


def add_flags(parser: _ActionsContainer, options: Any, without: Iterable[str] = ()) -> None:
    """A flag for each field. One that is not given is None, so the field's default holds."""
    for option in fields(options):
        if option.name not in without:
            parser.add_argument(flag(option.name), default=None, **option.metadata)


def take_options(kind: type[Options], given: dict[str, Any]) -> Options:
    """Build the dataclass from the keywords that are its fields, and remove those from `given`."""
    values = {}
    for option in fields(kind):  # type: ignore[arg-type]
        value = given.pop(option.name, None)
        if value is not None:
            values[option.name] = _converted(option.name, value, dict(option.metadata))
    return kind(**values)


def _converted(name: str, value: Any, argument: dict[str, Any]) -> Any:
    choices = argument.get("choices")
    if choices and value not in choices:
        raise InputError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}.")
    convert = argument.get("type", lambda value: value)
    if "nargs" not in argument and argument.get("action") != "append":
        return convert(value)
    if isinstance(value, str | os.PathLike):
        value = [value]
    return tuple(map(convert, value))
