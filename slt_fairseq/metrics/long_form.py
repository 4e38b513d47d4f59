"""Scoring the translation of an uncut recording, by first cutting it to match the references."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from slt_fairseq.common.errors import require_extra
from slt_fairseq.common.extensions import logging_left_alone


def realign(output: Sequence[str], references: Sequence[Sequence[str]]) -> list[range]:
    """For each reference, the run of output words that gives the fewest word errors over all."""
    lengths = _aligned_lengths(output, references) if output else []
    lengths += [0] * (len(references) - len(lengths))
    runs = []
    start = 0
    for length in lengths[: len(references)]:
        runs.append(range(start, start + length))
        start += length
    assert start == len(output), "re-alignment lost words"
    return runs


def _aligned_lengths(output: Sequence[str], references: Sequence[Sequence[str]]) -> list[int]:
    with logging_left_alone():
        align = require_extra("mweralign", "serve").align_texts
    numbers: dict[str, int] = {}

    def as_numbers(words: Sequence[str]) -> str:
        """The library gives some strings a meaning of their own."""
        return " ".join(str(numbers.setdefault(word, len(numbers))) for word in words)

    with _quiet():
        aligned = align("\n".join(map(as_numbers, references)), as_numbers(output))
    return [len(line.split()) for line in aligned.split("\n")]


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
