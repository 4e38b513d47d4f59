"""Unpickling data without running code from it."""

import gzip
import importlib
import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError, full_disk_behind, located

_NUMPY_CORE = [("multiarray", "_reconstruct"), ("multiarray", "scalar"), ("numeric", "_frombuffer")]
_ALLOWED = {
    ("collections", "OrderedDict"),
    ("_codecs", "encode"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("torch._utils", "_rebuild_tensor_v2"),
    *(
        (f"numpy.{core}.{module}", name)
        for core in ("core", "_core")
        for module, name in _NUMPY_CORE
    ),
}


def load_pickle(path: Path) -> Any:
    """Read a pickle, gzipped or not, that holds only plain values, arrays and tensors."""
    with opened_pickle(path) as file:
        return _DataUnpickler(file).load()


@contextmanager
def opened_pickle(path: Path) -> Iterator[Any]:
    """The file's bytes, unzipped if need be. Whatever fails inside is blamed on the file."""
    with located(path):
        try:
            with path.open("rb") as file:
                is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
                yield gzip.GzipFile(fileobj=file) if is_gzipped else file
        except InputError:
            raise
        except FileNotFoundError as error:
            raise InputError(f"{error.strerror}.") from None
        except Exception as error:  # a damaged pickle can fail in any way
            if full_disk_behind(error):
                raise
            raise InputError(f"this is not a whole pickle ({error}).") from None


def allowed_global(module: str, name: str) -> Any:
    """The class or function that a pickle names, if it only builds data."""
    if (module, name) == ("torch.storage", "_load_from_bytes"):
        return _load_storage
    if (module, name) not in _ALLOWED:
        shown = "os" if module in ("posix", "nt") else module
        raise InputError(
            f"the pickle names {shown}.{name}, which could run code. Only arrays and text are read."
        )
    return getattr(importlib.import_module(module), name)


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return allowed_global(module, name)


def _load_storage(data: bytes) -> Any:
    """A pickled tensor holds a second pickle, which torch itself would load without any limit."""
    import torch

    try:
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            "a tensor in the pickle holds something other than numbers, which could run code."
        ) from None
