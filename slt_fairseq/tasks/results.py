"""fairseq-generate's result files, which appear together once every clip is translated."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from glob import escape
from pathlib import Path

from slt_fairseq.common.files import claimed, staged_together
from slt_fairseq.tasks import lifetime

_ENDINGS = ("hyp", "ref", "language", "warning")
_pending: list[Callable[[], None]] = []


def divert(folder: Path, split: str) -> Path:
    """Claim a split's results, and return the folder to write them in meanwhile.

    fairseq empties its own result file before it has even read the checkpoint.
    """
    split = "dev" if split == "valid" else split
    held = lifetime.begin_run()
    held.enter_context(claimed(folder / f"{split}.hyp"))
    drafts = folder / f".{split}.partial"
    shutil.rmtree(drafts, ignore_errors=True)  # left by a kill
    held.callback(shutil.rmtree, drafts, ignore_errors=True)
    held.callback(_pending.clear)
    _pending.append(partial(_swap_in, drafts, folder, split))
    return drafts


def publish() -> None:
    """Replace the old results. fairseq adds its last lines to its open file afterwards."""
    if _pending:
        _pending.pop()()
        lifetime.end_run()


def _swap_in(drafts: Path, folder: Path, split: str) -> None:
    old = [f"{escape(split)}.{ending}" for ending in _ENDINGS]
    with staged_together(folder, old) as together:
        for file in drafts.iterdir():
            os.replace(file, together / file.name)
