"""The pieces that the reference pages share."""

import re
from collections.abc import Iterable, Sequence

GENERATED = "<!-- Written by scripts/reference.py. Change the code, then run that. -->"
# A flag, a file name pattern or a placeholder in angle brackets would otherwise be read as markup.
_CODE = re.compile(r"`[^`]*`|(?<![\w-])--[a-z][\w-]*|\S*[*<_]\S*[^\s,.;:)]")


def page(title: str, *blocks: str) -> str:
    return "\n\n".join([f"# {title}", GENERATED, *filter(None, blocks)]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(header)} |", "|" + "---|" * len(header)]
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def prose(text: str) -> str:
    return _CODE.sub(lambda match: f"`{match[0].strip('`')}`", text)


def code_block(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"
