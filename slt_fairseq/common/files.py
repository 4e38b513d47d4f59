"""Reading text, and the one way in which every command writes.

A command holds `claimed(output)` from its first read to its last write, and writes through
`staged` or `staged_together`. A reader, or a kill, then finds the old result or the new one.
"""

import ctypes
import glob
import os
import shutil
import sys
import tempfile
import threading
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from slt_fairseq.common.errors import InputError, full_disk_behind
from slt_fairseq.common.locks import Busy, locked

MAX_BYTES = 4 * 2**30

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_DRAFT = "." + "[0-9a-f]" * 8 + ".partial"

_claims: set[tuple[int, int, Path]] = set()  # process, thread and output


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


def require_small_enough(path: Path) -> None:
    """For files that are read into memory whole."""
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(
            f"the file has {size / 2**30:.1f} GiB; "
            f"the limit for its kind is {MAX_BYTES // 2**30} GiB."
        )


def checkpoint_to_write(out: Path | str) -> Path:
    """Refuse a folder. A `Path` would drop the slash that marks one which does not exist yet."""
    if os.fspath(out).endswith(("/", os.sep)) or Path(out).is_dir():
        raise InputError(f"--out {out} must name the model's file, such as model.pt.")
    return Path(out)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@contextmanager
def claimed(
    path: Path | str, inputs: Iterable[Path | str] = (), overwrite: bool = True, wait: bool = False
) -> Iterator[None]:
    """Be the only writer of a file or a folder, which need not exist yet.

    Refuses an output that is one of `inputs` or holds one, and, unless `overwrite`, one that
    exists and is not an empty folder. If another command has the output, this is refused too,
    or with `wait` it waits. A thread may claim again what it has already.
    """
    if _is_stream(Path(path)):
        yield
        return
    target = Path(path).resolve()
    _refuse_inputs(Path(path), inputs)
    claim = (os.getpid(), threading.get_ident(), target)
    with ExitStack() as stack:
        if claim not in _claims:
            stack.enter_context(_exclusive(target, Path(path), wait))
            _claims.add(claim)
            stack.callback(_claims.discard, claim)
        if not overwrite and _holds_something(target):
            raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")
        yield


@contextmanager
def staged(path: Path | str) -> Iterator[Path]:
    """Yield a free name. The file or folder made there replaces `path` if no error is raised.

    The old mode is kept, a symbolic link is followed, and a pipe or a device is written through.
    """
    if _is_stream(Path(path)):
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "draft")
            yield draft
            with draft.open("rb") as source, open(path, "ab") as stream:
                shutil.copyfileobj(source, stream)
        return
    target = Path(path).resolve()
    with _draft_of(target, Path(path)) as draft:
        yield draft
        _swap_in(draft, target)


@contextmanager
def staged_together(folder: Path | str, patterns: Iterable[str]) -> Iterator[Path]:
    """Yield an empty folder, whose contents replace all that matches `patterns` in `folder`.

    Other files stay. Old results never stand beside new ones, and a folder that holds nothing
    but results is swapped in one step.
    """
    target = Path(folder).resolve()
    can_swap = _can_be_swapped(target)
    with _draft_of(target if can_swap else target / "results", Path(folder)) as draft:
        draft.mkdir()
        yield draft
        new = {target / result.name: result for result in sorted(draft.iterdir())}
        old = {result for pattern in patterns for result in target.glob(pattern)} - {draft}
        old.update(result for result in new if result.exists())
        for result in old.intersection(new):
            _keep_mode(result, new[result])
        if can_swap and old.issuperset(target.glob("*")):
            _swap_in(draft, target)
            return
        for result in sorted(old):
            _remove(result)
        for result, written in new.items():
            os.replace(written, result)


def remove_drafts(folder: Path) -> None:
    """Remove what killed writers left in a folder in which nobody else is writing now."""
    for draft in folder.glob(".*" + _DRAFT):
        _remove(draft)


def _is_stream(path: Path) -> bool:
    if os.path.abspath(path).startswith(_DESCRIPTORS):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def _holds_something(target: Path) -> bool:
    if not target.is_dir():
        return target.exists()
    return any(entry != _lock_file(target) for entry in target.iterdir())


def _can_be_swapped(folder: Path) -> bool:
    if not folder.exists():
        return True
    if os.path.ismount(folder) or Path.cwd().is_relative_to(folder):
        return False
    return os.access(folder.parent, os.W_OK)


def _refuse_inputs(output: Path, inputs: Iterable[Path | str]) -> None:
    if not output.exists():
        return
    folder = output.resolve() if output.is_dir() else None
    for source in map(Path, inputs):
        if source.exists() and source.samefile(output):
            raise InputError(f"{output} is an input too, and would be lost. Choose another output.")
        if folder and source.resolve().is_relative_to(folder):
            raise InputError(
                f"{output} holds the input {source}, which could be lost. Choose another output."
            )


def _hidden(target: Path, ending: str) -> Path:
    """A name beside `target` that is short enough for any file system."""
    name = os.fsencode(target.name)
    stem = target.name if len(name) <= 200 else f"{zlib.crc32(name):08x}"
    return target.parent / f".{stem}{ending}"


def _lock_file(target: Path) -> Path:
    if target.is_dir() and not os.access(target.parent, os.W_OK):
        return target / ".lock"
    return _hidden(target, ".lock")


@contextmanager
def _exclusive(target: Path, shown: Path, wait: bool) -> Iterator[None]:
    with ExitStack() as stack:
        for folder in reversed(target.parents):
            if not folder.exists():
                stack.callback(_remove_if_empty, folder)
        try:
            was_killed = stack.enter_context(locked(_lock_file(target), wait))
        except Busy:
            raise InputError(
                f"another command is writing {shown}. Wait until it ends, or choose another output."
            ) from None
        except OSError as error:
            raise InputError(f"cannot write {shown}: {error.strerror}.") from None
        if was_killed:
            _clean_up_after_kill(target)
        yield


def _clean_up_after_kill(target: Path) -> None:
    stem = glob.escape(_hidden(target, "").name)
    for old in target.parent.glob(f"{stem}{_DRAFT}.old"):
        if target.exists():
            _remove(old)
        else:
            old.rename(target)
    for draft in [*target.parent.glob(stem + _DRAFT), *target.glob(f".results{_DRAFT}")]:
        _remove(draft)


@contextmanager
def _draft_of(target: Path, shown: Path) -> Iterator[Path]:
    """A name beside `target`, which errors never show and of which nothing is left."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _hidden(target, f".{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
    except Exception as error:
        cause = full_disk_behind(error) or error
        if isinstance(cause, OSError) and _is_about(cause, draft):
            cause.filename = str(shown)
        raise
    finally:
        _remove(draft)


def _is_about(error: OSError, draft: Path) -> bool:
    if error.filename is None:  # as after a failed write to an open file
        return full_disk_behind(error) is not None
    return str(error.filename).startswith(str(draft))


def _swap_in(draft: Path, target: Path) -> None:
    _keep_mode(target, draft)
    if not (draft.is_dir() and target.is_dir()):
        os.replace(draft, target)
    elif not _exchange(draft, target):
        old = target.rename(f"{draft}.old")  # the next claim brings it back after a kill
        try:
            draft.rename(target)
        except BaseException:
            old.rename(target)
            raise
        _remove(old)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can."""
    if sys.platform != "linux":
        return False
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename is None:
        return False
    from_working_folder = -100  # AT_FDCWD
    exchange = 2  # RENAME_EXCHANGE
    status = rename(from_working_folder, bytes(first), from_working_folder, bytes(second), exchange)
    return bool(status == 0)


def _keep_mode(old: Path, new: Path) -> None:
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    if sys.platform != "win32":
        with suppress(OSError):  # only a member may give a file to a group
            os.chown(new, -1, old.stat().st_gid)
    shutil.copymode(old, new)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
