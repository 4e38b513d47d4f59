"""The argument parser of every `slt` command."""

import re
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any

# An id such as --7E2sU6zP4_10 is no option, since options have no capitals or digits.
_DASHED_ID = re.compile(r"-[^-]|--[^=]*[A-Z0-9]")


class CommandParser(ArgumentParser):
    """A repeated flag drops no value, a value may begin with a dash, and order is free."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.given: set[Action] = set()
        self.register("action", None, _Store)
        self.register("action", "store", _Store)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given = set()
        namespace, rest = super().parse_known_args(args, namespace)
        # argparse ends a list of values at the first option, and would refuse those after it.
        positionals = self._get_positional_actions()
        has_options = any(self._parse_optional(argument) for argument in rest)
        if not rest or has_options or not positionals or positionals[-1].nargs != "+":
            return namespace, rest
        try:
            positionals[-1](self, namespace, self._get_values(positionals[-1], rest))
        except ArgumentError as error:
            self.error(str(error))
        return namespace, []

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
