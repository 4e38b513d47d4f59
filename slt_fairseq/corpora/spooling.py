"""Reading a pickle that is larger than memory. Its arrays wait in a file until they are used."""

import os
import pickle
import struct
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from slt_fairseq.common.errors import InputError, first_line
from slt_fairseq.common.pickles import allowed_global, opened_pickle

_SMALL_BYTES = 255
_SMALL_TEXT = 4 * 4096  # more than any label; protocol 2 writes an array's bytes as text
_BLOCK = 2**20


def load_spooled(path: Path, scratch: Path | None = None) -> Any:
    """As `load_pickle`, but each large array is a placeholder, which `resolve` turns into it."""
    with opened_pickle(path) as file:
        return _SpoolingUnpickler(file, _Spool(scratch)).load()


def resolve(value: Any) -> Any:
    """Build the array that a placeholder stands for. Nothing keeps it in memory afterwards."""
    if isinstance(value, tuple):
        return tuple(map(resolve, value))
    if not isinstance(value, _Deferred):
        return value
    try:
        built = value.function(*resolve(value.arguments))
        if value.state is not None:
            built.__setstate__(resolve(value.state))
    except (InputError, OSError):
        raise
    except Exception as error:  # a damaged array can fail in any way
        raise InputError(f"the clip's array is damaged ({first_line(error)}).") from None
    return built


class _Deferred:
    """A call that the pickle asked for."""

    __slots__ = ("arguments", "function", "state")

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function = function
        self.arguments = arguments
        self.state = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Spool:
    """A temporary file without a name, which lasts as long as any placeholder needs it."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def take(self, read: Callable[[int], bytes], size: int) -> _Deferred:
        offset = self._file.seek(0, os.SEEK_END)
        for start in range(0, size, _BLOCK):
            wanted = min(_BLOCK, size - start)
            if self._file.write(read(wanted)) < wanted:
                raise EOFError("it ends inside an array")
        return _Deferred(self._read, offset, size)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


def _call_or_defer(function: Callable[..., Any], *arguments: Any) -> Any:
    # NumPy first makes an empty array, and fills it from the state that follows.
    makes_array = bool(arguments) and arguments[0] is np.ndarray
    if makes_array or any(isinstance(argument, _Deferred) for argument in arguments):
        return _Deferred(function, *arguments)
    return function(*arguments)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


class _SpoolingUnpickler(pickle._Unpickler):
    """The standard library's Python unpickler: the C one keeps every string that it has read."""

    read: Callable[[int], bytes]
    append: Callable[[Any], None]

    def __init__(self, file: IO[bytes], spool: _Spool) -> None:
        super().__init__(file)
        self._spool = spool

    def find_class(self, module: str, name: str) -> Any:
        found = allowed_global(module, name)
        if module.startswith("torch"):  # even a small tensor is slow to build
            return partial(_Deferred, found)
        return found if isinstance(found, type) else partial(_call_or_defer, found)

    def _load_sized(self, size_format: str, small: int, convert: Callable[[bytes], Any]) -> None:
        [size] = struct.unpack(size_format, self.read(struct.calcsize(size_format)))
        if size <= small:
            self.append(convert(self.read(size)))
        else:
            self.append(_Deferred(convert, self._spool.take(self.read, size)))

    dispatch = pickle._Unpickler.dispatch | {
        pickle.BINBYTES[0]: partial(
            _load_sized, size_format="<I", small=_SMALL_BYTES, convert=bytes
        ),
        pickle.BINBYTES8[0]: partial(
            _load_sized, size_format="<Q", small=_SMALL_BYTES, convert=bytes
        ),
        pickle.BYTEARRAY8[0]: partial(
            _load_sized, size_format="<Q", small=_SMALL_BYTES, convert=bytes
        ),
        pickle.BINUNICODE[0]: partial(
            _load_sized, size_format="<I", small=_SMALL_TEXT, convert=_decode
        ),
    }
