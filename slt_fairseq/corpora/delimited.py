"""Tables as people and spreadsheets save them. Every cell stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines

_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 50  # lines
_LONGEST_CELL = 20  # lines
_RULE = re.compile(r"[-=:|+`\s]*")


def read_rows(path: Path, *forms: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place, and its cells by lower-case column name. The header must have all columns of one form."""
    lines = read_lines(path)
    number, separator, columns = _find_header(path, lines, forms)
    quotes_all = '"' in lines[number - 1]
    while number < len(lines):
        place = f"{path}, line {number + 1}"
        cells, used = _next_row(lines, number, separator, len(columns), quotes_all)
        number += used
        if _RULE.fullmatch("".join(cells)) or list(map(_column_name, cells)) == columns:
            continue
        if any(cell and not name for cell, name in zip(cells[1:], columns[1:])) or any(
            cells[len(columns) :]
        ):
            raise InputError(
                f"{place}: a cell lies under no column. Does the text hold an unquoted {separator!r}?"
            )
        yield place, dict.fromkeys(columns, "") | dict(zip(columns, cells))


def _next_row(
    lines: list[str], number: int, separator: str, columns: int, quotes_all: bool
) -> tuple[list[str], int]:
    """The row's cells, and how many lines it takes. A stray quotation mark never swallows a cell or a row."""
    line = lines[number]
    plain = [cell.strip() for cell in line.split(separator)]
    if '"' not in line:
        return plain, 1
    cells = _split(line, separator, quotes_all)
    if line.count('"') % 2:
        for last in range(number + 1, min(number + _LONGEST_CELL, len(lines))):
            joined = _split("\n".join(lines[number : last + 1]), separator, quotes_all)
            if len(_split(lines[last], separator, quotes_all)) >= columns:
                break
            if (
                len(joined) == columns
                and sum(cell.count("\n") for cell in joined if cell[:1] != '"') == last - number
            ):
                return joined, last - number + 1
    return plain if len(cells) < columns == len(plain) else cells, 1


def _split(line: str, separator: str, quotes_all: bool) -> list[str]:
    """The csv module's quoting, except that a cell which is not well quoted is taken as it stands."""
    mark = re.escape(separator)
    cells = []
    for match in re.finditer(rf' *"((?:[^"]|"")*)" *{mark}|([^{mark}]*){mark}', line + separator):
        quoted, bare = match.groups()
        # In a tab-separated file, quotation marks that no spreadsheet would have added are the writer's own.
        if quoted and separator == "\t" and not quotes_all and not re.search(r'[",;\t\n]', quoted):
            quoted, bare = None, match[0]
        cells.append((bare if quoted is None else quoted.replace('""', '"')).strip())
    return cells


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.lower().strip("# "))


def _find_header(
    path: Path, lines: list[str], forms: Sequence[Sequence[str]]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            columns = list(map(_column_name, _split(line[:10_000], separator, True)))
            if any(set(form) <= set(columns) for form in forms):
                if repeated := [name for name in columns if name and columns.count(name) > 1]:
                    raise InputError(
                        f"{path}, line {number}: two columns are called {repeated[0]!r}."
                    )
                return number, separator, columns
    wanted = " or ".join(", ".join(form) for form in forms)
    raise InputError(
        f"{path}: no header row has the columns {wanted}, separated by tabs, commas, semicolons or bars."
    )


def seconds_in(row: dict[str, str], column: str) -> float | None:
    """A time such as 12.5, 12,5 or 0:01:02.5. None for an empty cell."""
    text = unicodedata.normalize("NFKC", row.get(column, ""))
    if grouped := re.fullmatch(
        r"\d{1,3}([., ])\d{3}(?!\1)[.,]\d+", text
    ):  # 1,200.75 can mean only one thing
        text = text.replace(grouped[1], "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"{column} is {text!r}, which may be thousands or a decimal. Write it with a point or no mark."
        )
    if text and not re.fullmatch(
        r"\+?(\d+:){0,2}(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?( ?s)?", text
    ):
        raise InputError(f"{column} is {text!r}, but must be seconds, such as 12.5 or 0:01:02.5.")
    parts = text.rstrip(" s").replace(",", ".").split(":")
    return (
        sum(float(part) * 60**power for power, part in enumerate(reversed(parts))) if text else None
    )
