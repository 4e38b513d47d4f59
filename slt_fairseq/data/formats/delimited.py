"""Tables as people and spreadsheets save them. Every cell stays text."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from slt_fairseq.errors import InputError
from slt_fairseq.files import read_lines

_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 50  # lines


def read_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place, and its cells by lower-case column name."""
    lines = read_lines(path)
    start, separator, columns = _find_header(path, lines, required)
    for number, line in enumerate(lines[start:], start + 1):
        cells = _split(line, separator)
        place = f"{path}, line {number}"
        if any(cells[len(columns) :]):
            raise InputError(f"{place}: there are {len(cells)} cells, but the header has {len(columns)}.")
        if any(cells):
            yield place, dict.fromkeys(columns, "") | dict(zip(columns, cells))


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:  # an unbalanced quotation mark is text
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            columns = [cell.lower() for cell in _split(line, separator)]
            if set(required) <= set(columns):
                if repeated := [name for name in columns if name and columns.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are called {repeated[0]!r}.")
                return number, separator, columns
    raise InputError(f"{path}: no header row has the columns {', '.join(required)}.")
