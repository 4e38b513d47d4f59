"""The argument parser of every `slt` command."""

import re
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any

# An id such as --7E2sU6zP4_10 is no option, since options have no capitals or digits.
_DASHED_ID = re.compile(r"-[^-]|--[^=]*[A-Z0-9]")
SETTING = "KEY=VALUE"  # the metavar of a list whose values may stand anywhere
_SETTING = re.compile(r"[^-=][^=]*=")


class CommandParser(ArgumentParser):
    """No value is dropped when a flag is repeated, and a value may begin with a dash."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.given: set[Action] = set()
        self.register("action", None, _Store)
        self.register("action", "store", _Store)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given = set()
        namespace, rest = super().parse_known_args(args, namespace)
        # argparse ends a list at the first option. Only a setting cannot be that option's own.
        for action in self._actions:
            if action.metavar == SETTING and rest and all(map(_SETTING.match, rest)):
                action(self, namespace, rest)
                return namespace, []
        return namespace, rest

    def _parse_optional(self, argument: str) -> Any:
        # argparse has no public way to say that an argument is a value.
        is_known = argument.partition("=")[0] in self._option_string_actions
        if not is_known and _DASHED_ID.match(argument):
            return None
        return super()._parse_optional(argument)


class _Store(Action):
    """A flag that takes several values collects them all. Any other may not be contradicted."""

    def __call__(
        self, parser: Any, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if self in parser.given:
            before = getattr(namespace, self.dest)
            if self.nargs in ("+", "*"):
                values = [*before, *values]
            elif values != before:
                raise ArgumentError(self, f"it takes one value, but got {before} and {values}")
        parser.given.add(self)
        setattr(namespace, self.dest, values)
