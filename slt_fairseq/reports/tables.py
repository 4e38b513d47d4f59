"""Tables in which every cell stays text, whatever it holds."""

import csv
import io
import re
from collections.abc import Sequence

from tabulate import tabulate

FORMATS = ("markdown", "latex", "csv")
Cell = str | float
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_MARKUP = re.compile(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")  # _ within a word is none
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def render(header: Sequence[str], rows: Sequence[Sequence[Cell]], form: str) -> str:
    """`form` is one of FORMATS, or "tsv"."""
    if form in _SEPARATORS:
        return _delimited([header, *rows], _SEPARATORS[form])
    texts = [[_text(cell) for cell in row] for row in [header, *rows]]
    if form == "latex":  # tabulate escapes it
        table = tabulate(texts, "firstrow", "latex_booktabs", disable_numparse=True)
        return table.replace("±", r"$\pm$")
    escaped = [[_MARKUP.sub(r"\\\g<0>", text) for text in row] for row in texts]
    return tabulate(escaped, "firstrow", "github", disable_numparse=True)


def _delimited(rows: Sequence[Sequence[Cell]], separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    for row in rows:
        writer.writerow(map(_for_spreadsheet, row))
    return text.getvalue().rstrip("\n")


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return " ".join(str(cell).split())


def _for_spreadsheet(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return round(cell, 4)
    return "'" + cell if cell.startswith(_FORMULA_STARTS) else cell
