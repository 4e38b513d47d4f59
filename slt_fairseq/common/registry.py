"""Parts that are chosen by name, to which an extension can add its own."""

from collections.abc import Callable
from typing import Any, TypeVar

from slt_fairseq.common.errors import InputError

Part = TypeVar("Part")
Registered = TypeVar("Registered", bound=Callable[..., Any])


class Registry(dict[str, Part]):
    """Looking up an unknown name raises an error that lists the known ones."""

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
        raise InputError(
            f"there is no {self.kind} {name!r}, only {', '.join(self)}. "
            "For one of your own, pass its module as --user-dir."
        )
