"""A folder that gets a command's results, and may hold other files too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed, staged_together


@contextmanager
def results_folder(out: Path, patterns: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder whose files then replace all that `patterns` match in `out`."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} must be a folder.")
    with claimed(out):
        old = [path for pattern in patterns for path in out.glob(pattern)]
        if old and not overwrite:
            raise InputError(f"{old[0]} already exists. Choose another --out, or pass --overwrite.")
        with staged_together(out, patterns) as draft:
            yield draft
