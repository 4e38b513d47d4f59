"""Excel workbooks, as rows of text."""

import datetime
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError, first_line, located, require_extra
from slt_fairseq.common.files import require_small_enough

_ENDINGS = (".xlsx", ".xlsm")
_UNREAD_ENDINGS = (".xls", ".xlsb", ".ods", ".numbers")
_ERROR_VALUES = ("#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")
_UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that was saved without its value


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _ENDINGS + _UNREAD_ENDINGS


def require_value(cell: str, column: str) -> None:
    """Refuse what a spreadsheet leaves where a formula failed, also in a table saved as text."""
    if cell in _ERROR_VALUES:
        raise InputError(f"{column} is {cell}, a spreadsheet's mark for a formula that failed.")
    if cell == _UNCALCULATED:
        raise InputError(
            f"{column} is a formula without a saved value. "
            "Open the workbook in a spreadsheet program, and save it."
        )


def read_sheets(path: Path, wanted: str | None = None) -> dict[str, list[list[str]]]:
    """The rows of each sheet, or only of the one wanted. A formula gives its saved value."""
    with located(path):
        if path.suffix.lower() not in _ENDINGS:
            raise InputError("this kind of workbook is not read. Save it as .xlsx or as CSV.")
        require_small_enough(path)
        sheets = _load(path)
        if wanted is None:
            return sheets
        if wanted not in sheets:
            raise InputError(f"there is no sheet {wanted!r}, only {', '.join(sheets)}.")
        return {wanted: sheets[wanted]}


def _load(path: Path) -> dict[str, list[list[str]]]:
    openpyxl = require_extra("openpyxl", "annotations")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, which are not read
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets}
            with closing(openpyxl.load_workbook(path, read_only=True)) as book:
                for sheet in book.worksheets:
                    _keep_marks_of_formulas(sheets[sheet.title], sheet)
            return sheets
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise InputError(f"this is not a whole Excel workbook ({first_line(error)}).") from None


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    return [list(map(_text, row)) for row in sheet.iter_rows()]


def _keep_marks_of_formulas(rows: list[list[str]], formulas: Any) -> None:
    """Of the cells that may be formulas without a value, empty those that are not."""
    if not any(_UNCALCULATED in row for row in rows):
        return
    formulas.reset_dimensions()
    for row, cells in zip(rows, formulas.iter_rows()):
        for column, cell in enumerate(cells):
            if row[column] == _UNCALCULATED and cell.data_type != "f":
                row[column] = ""


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        is_in_file = hasattr(cell, "row")
        return _UNCALCULATED if is_in_file and cell.data_type == "n" else ""
    if isinstance(value, str):
        return value.replace("_x000D_", "\r").strip()  # as Excel saves a carriage return
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(cell.number_format) == {"0"}:  # shown as 007
        return str(value).zfill(len(cell.number_format))
    return str(value).strip()
