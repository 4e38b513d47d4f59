"""Sign language translation for fairseq. Importing this package loads neither torch nor fairseq."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from slt_fairseq.common.errors import InputError

if TYPE_CHECKING:
    from slt_fairseq.inference.translator import Stream, Translation, Translator, Word

__version__ = "0.2.0"
__all__ = ["InputError", "Stream", "Translation", "Translator", "Word"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module("slt_fairseq.inference.translator"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _PackagePath(list[str]):
    """Makes `--user-dir` work in a process that has already imported this package.

    There fairseq only asks whether its un-normalised path is in `__path__`, and registers nothing.
    """

    def __contains__(self, path: object) -> bool:
        if os.path.realpath(str(path)) != os.path.realpath(self[0]):
            return False
        importlib.import_module("slt_fairseq.tasks")
        return True


__path__ = _PackagePath(__path__)
