"""The one exception for bad input, and the ways it reaches the user."""

import errno
import importlib
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 128 + signal.SIGINT  # the exit status that a shell gives for Ctrl-C
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise SystemExit(INTERRUPTED) from None
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        raise SystemExit(f"error: {message}") from None


def explain(error: BaseException) -> str | None:
    """What to tell the user, or None if the error is a fault in a program."""
    if isinstance(error, InputError):
        return str(error)
    full_disk = full_disk_behind(error)
    if full_disk is not None:
        place = f"{full_disk.filename}: " if full_disk.filename else ""
        return f"{place}{full_disk.strerror}. Make room, and run the command again."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror or error}" if error.filename else str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return f"out of memory ({first_line(error)}). Use smaller batches or shorter inputs."
    return None


def full_disk_behind(error: BaseException | None) -> OSError | None:
    """Libraries such as torch answer a failed write with an error of their own."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            return error
        error = error.__cause__ or error.__context__
    return None


def require_extra(module: str, extra: str) -> Any:
    """Import a library that comes with an extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs the library {module} ({error}). "
            f"In slt-fairseq's folder, run: pip install '.[{extra}]'"
        ) from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
