"""fairseq-generate's result files, which appear together once every clip is translated."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from glob import escape
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError, exit_on_bad_input
from slt_fairseq.common.files import claimed, staged_together

logger = logging.getLogger(__name__)

_ENDINGS = ("hyp", "ref", "language", "signer", "warning")


def stage_next_run() -> None:
    """Give the fairseq-generate that has just parsed its options a folder of drafts.

    It empties its own result file before it has even read the checkpoint.
    """
    modules = [sys.modules.get(name) for name in ("fairseq_cli.generate", "__main__")]
    found = [module for module in modules if hasattr(module, "get_symbols_to_strip_from_output")]
    if not found:
        return
    command: Any = found[0]
    main = command.main

    @exit_on_bad_input()
    def staged_main(args: Any) -> Any:
        command.main = main
        if not isinstance(args, Namespace) or not args.results_path:
            return main(args)
        with _drafts(Path(args.results_path), args.gen_subset) as drafts:
            return main(Namespace(**{**vars(args), "results_path": str(drafts)}))

    command.main = staged_main


@contextmanager
def _drafts(folder: Path, subset: str) -> Iterator[Path]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--results-path {folder} must be a folder.")
    names = ("dev", "valid") if subset in ("dev", "valid") else (escape(subset),)
    old = [f"{name}.{ending}" for name in names for ending in _ENDINGS]
    old += [f"generate-{name}.txt" for name in names]
    with ExitStack() as stack:
        try:
            stack.enter_context(claimed(folder))
        except InputError:  # the other command may be translating another split
            logger.warning(f"waiting until {folder} is free")
            stack.enter_context(claimed(folder, wait=True))
        yield stack.enter_context(staged_together(folder, old))
