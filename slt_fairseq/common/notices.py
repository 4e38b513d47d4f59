"""Showing what the library logs to the user of a command."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Labelled(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = "error" if record.levelno >= logging.ERROR else "note"
        return f"{label}: {record.getMessage()}"


@contextmanager
def notices_on_standard_error() -> Iterator[None]:
    """Print the package's warnings and errors, each as one line."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(_Labelled())
    logger = logging.getLogger("slt_fairseq")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
