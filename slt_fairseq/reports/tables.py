"""Tables in which every cell stays text, whatever it holds."""

import csv
import io
import re
from collections.abc import Sequence

from tabulate import tabulate

FORMATS = ("markdown", "latex", "csv")
Cell = str | float


def render(header: Sequence[str], rows: Sequence[Sequence[Cell]], form: str) -> str:
    if form in ("csv", "tsv"):
        text = io.StringIO()
        writer = csv.writer(text, delimiter="," if form == "csv" else "\t", lineterminator="\n")
        writer.writerows([_for_spreadsheet(cell) for cell in row] for row in [header, *rows])
        return text.getvalue().rstrip("\n")
    escape = _for_markdown if form == "markdown" else lambda cell: cell  # tabulate escapes LaTeX
    titles, *cells = ([escape(_text(cell)) for cell in row] for row in [header, *rows])
    style = "github" if form == "markdown" else "latex_booktabs"
    return tabulate(cells, titles, style, disable_numparse=True).replace(
        "±", "±" if form == "markdown" else r"$\pm$"
    )


def _text(cell: Cell) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else " ".join(str(cell).split())


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", lambda match: "\\" + match[0], text)


def _for_spreadsheet(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return (
            "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
        )  # or it runs as a formula
    return round(cell, 4)
