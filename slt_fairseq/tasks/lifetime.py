"""The beginning and the end of a run, for which fairseq has no hooks."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.util import Finalize
from types import TracebackType
from typing import Any

from fairseq import checkpoint_utils
from fairseq.logging import progress_bar
from torch.multiprocessing import ProcessExitedException

from slt_fairseq.common.errors import explain

_PEER_HAS_GONE = re.compile("Connection (closed|reset) by peer")

_held = ExitStack()
_show_traceback = sys.excepthook


def begin_run(owner: object) -> ExitStack:
    """What the returned stack holds, such as a lock, lasts as long as the run.

    That ends with `owner`, with the process, or when the next run begins.
    """
    global _held
    end_run()
    _held = ExitStack()
    # Unlike `atexit`, this also works in the processes that fairseq starts.
    Finalize(owner, _held.close, exitpriority=0)
    return _held


def end_run() -> None:
    """Free the save folder. For a program that calls fairseq's `main` and then goes on."""
    _held.close()


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Give an attribute of fairseq another value for a while."""
    original = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def forget_earlier_trainings() -> None:
    """fairseq keeps a training's best score, its patience and its logs in globals."""
    vars(checkpoint_utils.save_checkpoint).clear()
    early_stopping().clear()
    writers = getattr(progress_bar, "_tensorboard_writers", {})
    while writers:
        writers.popitem()[1].close()


def early_stopping() -> dict[str, Any]:
    """fairseq's state for --patience: `best` and `num_runs`, once there has been a validation."""
    for module in ("__main__", "fairseq_cli.train"):
        function = getattr(sys.modules.get(module), "should_stop_early", None)
        if function is not None:
            return vars(function)
    return {}


def close_log_files(logger: logging.Logger, keep: int) -> None:
    """Close all but the newest `keep`. fairseq opens --log-file again for each epoch and run."""
    files = [handler for handler in logger.handlers if isinstance(handler, logging.FileHandler)]
    for handler in files[: max(len(files) - keep, 0)]:
        logger.removeHandler(handler)
        handler.close()


def explain_errors() -> None:
    """End Ctrl-C, a full disk and the like in one line, wherever in fairseq they are raised."""
    sys.excepthook = _show_error


def _show_error(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
    message = explain(error)
    if isinstance(error, ProcessExitedException) or _PEER_HAS_GONE.search(str(error)):
        message = "another process of this training has ended. Its own output says why."
    if isinstance(error, KeyboardInterrupt):
        print("Interrupted.", file=sys.stderr)
    elif message is not None:
        print(f"error: {message}", file=sys.stderr)
    else:
        _show_traceback(kind, error, at)
