"""Scoring the translation of an uncut recording, by first cutting it to match the references."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from slt_fairseq.common.errors import require_extra


def realign(output: Sequence[str], references: Sequence[Sequence[str]]) -> list[range]:
    """For each reference, the run of output words that gives the fewest word errors over all."""
    align = require_extra("mweralign", "serve").align_texts
    # As numbers, since the library gives some strings a meaning of its own.
    numbers: dict[str, int] = {}
    hypothesis, *lines = (
        " ".join(str(numbers.setdefault(w, len(numbers))) for w in words)
        for words in (output, *references)
    )
    with _quiet():
        counts = (
            [len(line.split()) for line in align("\n".join(lines), hypothesis).split("\n")]
            if output
            else []
        )
    runs, start = [], 0
    for count in (counts + [0] * len(references))[: len(references)]:
        runs.append(range(start, start + count))
        start += count
    assert start == len(output), "re-alignment lost words"
    return runs


@contextmanager
def _quiet() -> Iterator[None]:
    """The library's C++ writes progress to standard error."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
