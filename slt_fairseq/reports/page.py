"""A self-contained HTML page. Everything put on it is escaped."""

import base64
from collections.abc import Sequence
from html import escape

from slt_fairseq.reports.tables import Cell

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #1b1b1b }
table { border-collapse: collapse; margin: 0.5rem 0 1.5rem }
th, td { border-bottom: 1px solid #d5d5d5; padding: 0.3rem 0.7rem; text-align: left; vertical-align: top }
td { overflow-wrap: break-word; max-width: 22rem }
td.number { text-align: right; font-variant-numeric: tabular-nums }
img { max-width: 100%; display: block; margin-bottom: 1rem }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        ]

    def section(self, heading: str, text: str = "") -> None:
        self._parts.append(
            f"<h2>{escape(heading)}</h2>" + (f"<p>{escape(text)}</p>" if text else "")
        )

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        titles = "".join(f'<th scope="col">{escape(title)}</th>' for title in header)
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
        self._parts.append(f"<table><tr>{titles}</tr>{body}</table>")

    def image(self, svg: bytes, description: str) -> None:
        self._parts.append(
            f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
        )

    def html(self) -> str:
        return "\n".join([*self._parts, "</html>"])


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"<td>{escape(cell)}</td>"
    return (
        f'<td class="number">{cell:.2f}</td>'
        if isinstance(cell, float)
        else f'<td class="number">{cell}</td>'
    )
