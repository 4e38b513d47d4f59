"""Tables as people and spreadsheets save them. Every cell stays text."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.corpora.findings import Findings
from slt_fairseq.corpora.workbooks import is_workbook, read_sheets

_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 50  # lines
_LONGEST_HEADER = 10_000  # characters
_LONGEST_ROW = 100  # lines
_RULE = re.compile(r"[-=:|+`\s]*")
_STRAY_CELL = "a cell lies under no column. Does the text hold an unquoted separator?"

Row = tuple[str, dict[str, str]]  # its place, and its cells by column name
HeaderTest = Callable[[Sequence[str]], bool]


class _Record(NamedTuple):
    place: str
    cells: list[str]
    fault: str = ""


@dataclass(frozen=True)
class Table:
    columns: list[str]  # as `column_name` spells them
    _records: Iterator[_Record]

    def rows(self, findings: Findings | None = None) -> Iterator[Row]:
        """The rows that have content. Without `findings`, the first bad one raises."""
        for place, cells, fault in self._records:
            if self._is_layout(cells):
                continue
            if not fault and self._has_stray_cell(cells):
                fault = _STRAY_CELL
            if not fault:
                yield place, dict.fromkeys(self.columns, "") | dict(zip(self.columns, cells))
            elif findings is None:
                raise InputError(f"{place}: {fault}")
            else:
                findings.bad_row(f"{place}: {fault}")

    def _is_layout(self, cells: list[str]) -> bool:
        """An empty row, a drawn line, or the header again."""
        if _RULE.fullmatch("".join(cells)):
            return True
        return all(column_name(cell) == name for cell, name in zip(cells, self.columns))

    def _has_stray_cell(self, cells: list[str]) -> bool:
        if any(cells[len(self.columns) :]):
            return True
        # The first column may be an unnamed index, as pandas writes it.
        return any(cell and not name for cell, name in zip(cells[1:], self.columns[1:]))


def read_rows(path: Path, *forms: Sequence[str], findings: Findings | None = None) -> Iterator[Row]:
    """The rows of a table whose header has all the columns of one of these forms."""

    def is_header(columns: Sequence[str]) -> bool:
        return any(set(form) <= set(columns) for form in forms)

    wanted = " or ".join(", ".join(form) for form in forms)
    return open_table(path, is_header, wanted).rows(findings)


def open_table(path: Path, is_header: HeaderTest, wanted: str, sheet: str | None = None) -> Table:
    """Find the header of a text table or a workbook. `wanted` names its columns, for the error."""
    if is_workbook(path):
        table = _workbook_table(path, is_header, wanted, sheet)
    else:
        table = _text_table(path, is_header, wanted)
    for name in table.columns:
        if name and table.columns.count(name) > 1:
            raise InputError(f"{path}: two columns are called {name!r}.")
    return table


def column_name(cell: str) -> str:
    """One spelling for "Start Time", "start-time" and "START_TIME"."""
    name = unicodedata.normalize("NFKC", cell).lower()
    return re.sub(r"[\W_]+", "_", name).strip("_") or name.strip()


def _workbook_table(path: Path, is_header: HeaderTest, wanted: str, sheet: str | None) -> Table:
    tables = {}
    for title, rows in read_sheets(path, sheet).items():
        records = iter(
            _Record(f"{path}, sheet {title}, row {number}", cells)
            for number, cells in enumerate(rows, 1)
        )
        for record in records:
            columns = list(map(column_name, record.cells))
            if is_header(columns):
                tables[title] = Table(columns, records)
                break
    if not tables:
        raise InputError(f"{path}: no header row has the columns {wanted}.")
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(tables)} all hold labels. Choose one with --sheet."
        )
    return tables.popitem()[1]


def _text_table(path: Path, is_header: HeaderTest, wanted: str) -> Table:
    lines = read_lines(path)
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            cells = _split(line[:_LONGEST_HEADER], separator)
            columns = list(map(column_name, cells))
            if is_header(columns):
                text = _DelimitedText(lines, separator, len(columns), '"' in line, ", " in line)
                return Table(columns, text.records(path, number + 1))
    first = next((line for line in lines if line.strip()), "")
    raise InputError(
        f"{path}: no header row has the columns {wanted}. Cells must be separated by tabs, "
        f"commas, semicolons or bars. The file begins with {first[:100]!r}."
    )


def _parse(lines: Sequence[str], separator: str) -> tuple[list[str], int] | None:
    """The first record's cells and its number of lines. None if it is not well quoted."""
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return [cell.strip() for cell in cells], reader.line_num


def _split_plainly(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.split(separator)]


def _split(line: str, separator: str) -> list[str]:
    """One line's cells. In a line that is not well quoted, quotation marks are text."""
    unpadded = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)
    parsed = _parse([line], separator) or _parse([unpadded], separator)
    return _split_plainly(line, separator) if parsed is None else parsed[0]


@dataclass(frozen=True)
class _DelimitedText:
    """The csv module's quoting, except that a stray quotation mark never swallows a cell."""

    lines: list[str]
    separator: str
    width: int
    quotes_all: bool
    pads_cells: bool

    def records(self, path: Path, number: int) -> Iterator[_Record]:
        while number < len(self.lines):
            place = f"{path}, line {number + 1}"
            record, line_count = self._record(place, number)
            yield record
            number += line_count

    def _record(self, place: str, number: int) -> tuple[_Record, int]:
        line = self.lines[number]
        if '"' not in line:
            cells = _split_plainly(line, self.separator)
            return _Record(place, cells, _STRAY_CELL if self._is_shifted(line, cells) else ""), 1
        parsed = _parse(self.lines[number : number + _LONGEST_ROW], self.separator)
        if parsed is not None and parsed[1] > 1:
            cells, line_count = parsed
            covered = self.lines[number : number + line_count]
            if self.quotes_all or not all(map(self._looks_like_a_row, covered)):
                return _Record(place, cells), line_count
            if self.separator != "\t":
                fault = (
                    f"the quotation mark here and that in line {number + line_count} may enclose "
                    "one cell, or be part of two texts. Save the table with tabs, or as .xlsx."
                )
                return _Record(place, cells, fault), line_count
        return _Record(place, self._cells(line)), 1

    def _is_shifted(self, line: str, cells: list[str]) -> bool:
        """Whether a comma in the text has pushed the row's empty last cell past the header."""
        if self.separator != "," or self.pads_cells or len(cells) <= self.width:
            return False
        return ", " in line.rstrip(", ")

    def _looks_like_a_row(self, line: str) -> bool:
        if self.separator == "\t":
            return line.count("\t") >= self.width - 1
        # In prose, a space follows a comma.
        return line.count(self.separator) - line.count(f"{self.separator} ") >= self.width - 1

    def _cells(self, line: str) -> list[str]:
        cells = _split(line, self.separator)
        plain = _split_plainly(line, self.separator)
        if len(cells) < self.width == len(plain):
            return plain
        if self.separator != "\t" or self.quotes_all or len(cells) != len(plain):
            return cells
        # Quotation marks that no spreadsheet would have added are the writer's own.
        return [
            cell if re.search(r'^$|[",;]', cell) else written for cell, written in zip(cells, plain)
        ]


def seconds_in(row: dict[str, str], column: str, points_may_group: bool = False) -> float | None:
    """A time such as 12.5, 12,5 or 0:01:02.5. None for an empty cell.

    With `points_may_group`, as beside decimal commas, 1.500 may be thousands and is refused.
    """
    text = unicodedata.normalize("NFKC", row.get(column, ""))
    if not text:
        return None
    grouped = re.fullmatch(r"\d{1,3}([., ])\d{3}(?!\1)[.,]\d+", text)
    if grouped:  # 1,200.75 can mean only one thing
        text = text.replace(grouped[1], "")
    text = re.sub(r"(?<=\d) (?=\d{3}$)", "", text)
    marks = "[.,]" if points_may_group else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}{marks}\d{{3}}", text):
        raise InputError(
            f"{column} is {text!r}, which may be thousands or a decimal. "
            "Write times with a decimal point throughout, and no other mark."
        )
    if not is_time(text):
        raise InputError(f"{column} is {text!r}, but must be seconds, such as 12.5 or 0:01:02.5.")
    seconds = 0.0
    for part in text.rstrip(" s").replace(",", ".").split(":"):
        seconds = 60 * seconds + float(part)
    return seconds


def uses_decimal_comma(text: str) -> bool:
    return bool(re.fullmatch(r"[\d. ]*,(\d{1,2}|\d{4,})", text))


def is_time(text: str) -> bool:
    return bool(
        re.fullmatch(r"\+?(\d+:){0,2}(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?( ?s)?", text)
    )
