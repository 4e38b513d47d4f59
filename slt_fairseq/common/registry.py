"""Parts that are chosen by name, to which an extension can add its own."""

from collections.abc import Callable
from typing import Any, TypeVar

from slt_fairseq.common.errors import InputError, located

Part = TypeVar("Part")
Registered = TypeVar("Registered", bound=Callable[..., Any])

_TRUTH = {"true": True, "false": False}


class Registry(dict[str, Part]):
    """Looking up an unknown name raises an error that lists the known ones.

    A class may have a dictionary `options` of settings with their defaults. Looking up
    "NAME:KEY=VALUE,KEY=VALUE" then gives a subclass whose `options` have those values.
    """

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def register(self, name: str) -> Callable[[Registered], Registered]:
        """A decorator that files a class or a function under this name."""

        def add(part: Any) -> Any:
            self[name] = part
            return part

        return add

    def __missing__(self, name: str) -> Part:
        known, _, settings = name.partition(":")
        if settings:
            with located(f"the {self.kind} {name!r}"):
                return _with_options(self[known], settings)
        raise InputError(
            f"there is no {self.kind} {name!r}, only {', '.join(self)}. "
            "For one of your own, pass its module as --user-dir."
        )


def _with_options(part: Any, settings: str) -> Any:
    options = dict(getattr(part, "options", {}))
    for setting in settings.split(","):
        key, _, text = setting.partition("=")
        if key not in options:
            raise InputError(f"{key!r} is not among its options ({', '.join(options) or 'none'}).")
        kind = type(options[key])
        try:
            options[key] = _TRUTH[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise InputError(f"{key} takes a value like {options[key]}, not {text!r}.") from None
    return type(part.__name__, (part,), {"options": options, "__module__": part.__module__})
