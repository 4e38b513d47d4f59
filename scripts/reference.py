#!/usr/bin/env python
"""Write docs/reference from the code. A test fails if the pages there are out of date."""

from pathlib import Path

from references.commands import commands_page
from references.fairseq_options import fairseq_page
from references.python_interface import python_page

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "reference"
PAGES = {"commands.md": commands_page, "fairseq.md": fairseq_page, "python.md": python_page}


def main() -> None:
    for name, write in PAGES.items():
        (FOLDER / name).write_text(write(), encoding="utf-8")


if __name__ == "__main__":
    main()
