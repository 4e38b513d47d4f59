"""A self-contained HTML page. Everything put on it is escaped."""

import base64
from collections.abc import Mapping, Sequence
from html import escape

from slt_fairseq.reports.tables import Cell

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1b1b; overflow-wrap: break-word }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: clamp(1.4rem, 5vw, 2rem) }
.wide { overflow-x: auto; margin: 0.5rem 0 1.5rem }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #d5d5d5; padding: 0.3rem 0.7rem }
th, td { text-align: left; vertical-align: top }
td:not(.number) { min-width: 5rem; max-width: 22rem }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
figure { margin: 0 0 1.5rem }
figcaption { color: #555; font-size: 0.9rem; max-width: 46rem }
img { max-width: 100%; display: block }
dl { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 0.1rem 1rem }
dt { color: #555 }
dd { margin: 0 }
.warning { background: #fde8e8; border-left: 4px solid #b3261e; padding: 0.5rem 0.8rem }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        ]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level}>{escape(text)}</h{level}>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def warning(self, text: str) -> None:
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def definitions(self, meanings: Mapping[str, str]) -> None:
        self._parts.append("<dl>")
        for term, meaning in meanings.items():
            self._parts.append(f'<dt>{escape(term)}</dt><dd dir="auto">{escape(meaning)}</dd>')
        self._parts.append("</dl>")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """A table that is too wide scrolls by itself, so that the page fits a phone."""
        self._parts.append('<div class="wide" tabindex="0"><table><tr>')
        for title, cell in zip(header, rows[0]):
            kind = "text" if isinstance(cell, str) else "number"
            self._parts.append(f'<th scope="col" class="{kind}">{escape(title)}</th>')
        self._parts.append("</tr>")
        for row in rows:
            self._parts.append(f"<tr>{''.join(map(_cell, row))}</tr>")
        self._parts.append("</table></div>")

    def figure(self, svg: bytes, description: str, caption: str) -> None:
        source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
        self._parts.append(f'<figure><img alt="{escape(description)}" src="{source}">')
        self._parts.append(f"<figcaption>{escape(caption)}</figcaption></figure>")

    def html(self) -> str:
        return "\n".join([*self._parts, "</html>"])


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return f'<td dir="auto">{escape(cell)}</td>'
    text = f"{cell:.2f}" if isinstance(cell, float) else str(cell)
    return f'<td class="number">{text}</td>'
