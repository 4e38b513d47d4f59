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


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _ENDINGS + _UNREAD_ENDINGS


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
                return {sheet.title: _rows(sheet) for sheet in book.worksheets}
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise InputError(f"this is not a whole Excel workbook ({first_line(error)}).") from None


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    return [list(map(_text, row)) for row in sheet.iter_rows()]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(cell.number_format) == {"0"}:  # shown as 007
        return str(value).zfill(len(cell.number_format))
    return str(value).strip()
