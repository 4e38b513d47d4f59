"""Reading text, and writing files and folders whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from slt_fairseq.common.errors import InputError

MAX_BYTES = 4 * 2**30


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None


def read_lines(path: Path) -> list[str]:
    """Every line, empty ones too. Unlike `str.splitlines`, only a line break ends a line."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a free name beside `path`. The file or folder made there replaces `path` if no error is raised."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            old = path.rename(draft.with_suffix(".old"))
            draft.rename(path)
            shutil.rmtree(old)
        else:
            os.replace(draft, path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def require_small_enough(path: Path) -> None:
    """For files that are read into memory whole."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"the file has {size / 2**30:.1f} GiB; the limit for its kind is {MAX_BYTES // 2**30} GiB."
        )
