"""Importing a user's own attentions and policies, as fairseq's `--user-dir` does."""

import importlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slt_fairseq.common.errors import InputError


def import_user_module(location: str | os.PathLike[str]) -> None:
    """Import a package's folder or a .py file."""
    path = Path(location).resolve()
    if not path.exists():
        raise InputError(f"--user-dir {location} does not exist.")
    sys.path.insert(0, str(path.parent))
    try:
        with logging_left_alone():
            module = importlib.import_module(path.stem)
    finally:
        sys.path.remove(str(path.parent))
    if module.__file__ and not Path(module.__file__).resolve().is_relative_to(path):
        raise InputError(
            f"--user-dir {location}: another module is called {path.stem} already. Rename yours."
        )


@contextmanager
def logging_left_alone() -> Iterator[None]:
    """For imports that call `logging.basicConfig`: fairseq's would turn on every DEBUG line."""
    placeholder = logging.NullHandler()  # basicConfig does nothing if there is a handler
    logging.root.addHandler(placeholder)
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
