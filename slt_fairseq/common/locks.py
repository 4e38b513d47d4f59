"""The operating system's lock on a file. It ends with its process, however that ends."""

import errno
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

logger = logging.getLogger(__name__)

_NOT_SUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Busy(Exception):
    """Another process or thread holds the lock."""


@contextmanager
def locked(lock_file: Path, wait: bool) -> Iterator[bool]:
    """Hold a lock, and remove its file afterwards. Yields whether its last holder was killed."""
    descriptor = _acquire(lock_file, wait)
    owner = os.getpid()
    try:
        was_killed = os.fstat(descriptor).st_size > 0
        os.ftruncate(descriptor, 1)  # a mark that needs no room on the disk
        yield was_killed
    finally:
        if os.getpid() == owner:  # a forked worker must leave its parent's lock alone
            with suppress(OSError):
                lock_file.unlink()
        os.close(descriptor)


def _acquire(lock_file: Path, wait: bool) -> int:
    while True:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(lock_file, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(descriptor, lock_file, wait)
            # The last holder may have removed the file since it was opened here.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), lock_file.stat()):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _lock(descriptor: int, lock_file: Path, wait: bool) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise Busy from None
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise
        logger.warning(
            f"the file system of {lock_file.parent} has no locks, "
            "so make sure that only one command at a time writes there"
        )
