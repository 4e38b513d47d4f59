"""The one exception for bad input, and the ways it reaches the user."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A fault in the user's files or settings. The message names the place and the cause."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a place, such as a file and a line, in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """End a command with one message and no traceback. Also works as a decorator."""
    try:
        yield
    except InputError as error:
        raise SystemExit(f"error: {error}") from None
    except OSError as error:
        raise SystemExit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        ) from None


def require_extra(module: str, extra: str) -> Any:
    """Import a library that comes with an extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs the library {module} ({error}). In slt-fairseq's folder, run: pip install '.[{extra}]'"
        ) from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
