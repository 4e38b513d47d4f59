"""Running fairseq's trainer in this process, with its log in a file."""

import importlib
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from omegaconf import DictConfig

from slt_fairseq.common.errors import INTERRUPTED, InputError
from slt_fairseq.common.extensions import logging_left_alone
from slt_fairseq.training.settings import fairseq_config

_LOGGERS = ("fairseq", "fairseq_cli", "train", "train_inner", "valid", "slt_fairseq")
_FORMAT = "%(asctime)s | %(levelname)s | %(name)s | %(message)s"


def import_fairseq() -> None:
    """Importing its trainer makes every library log to standard output. This prevents that."""
    with logging_left_alone():
        importlib.import_module("fairseq_cli.train")


def run_trainer(settings: DictConfig, log: Path, listener: logging.Handler) -> None:
    """Train as `fairseq-hydra-train` would. `listener` gets every record of the log."""
    from fairseq.distributed.utils import call_main
    from fairseq_cli.train import main

    from slt_fairseq.tasks.lifetime import end_run

    config = fairseq_config(settings)
    with ExitStack() as stack:
        file = logging.FileHandler(log, encoding="utf-8")
        stack.callback(file.close)
        file.setFormatter(logging.Formatter(_FORMAT))
        for name in _LOGGERS:
            stack.enter_context(_diverted(logging.getLogger(name), [file, listener]))
        try:
            call_main(config, main)
        except SystemExit as stop:  # the task ends fairseq's commands with a message
            if stop.code == INTERRUPTED:
                raise KeyboardInterrupt from None
            if isinstance(stop.code, str):
                raise InputError(stop.code.removeprefix("error: ")) from None
            raise
        finally:
            end_run()


@contextmanager
def _diverted(logger: logging.Logger, handlers: list[logging.Handler]) -> Iterator[None]:
    old_handlers = logger.handlers
    old_level = logger.level
    propagated = logger.propagate
    logger.handlers = list(handlers)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers = old_handlers
        logger.setLevel(old_level)
        logger.propagate = propagated
