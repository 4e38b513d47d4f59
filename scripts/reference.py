#!/usr/bin/env python
"""Write docs/reference from the code."""

import argparse
from pathlib import Path

from references.commands import commands_page
from references.fairseq_options import fairseq_page
from references.python_interface import python_page

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "reference"
PAGES = {"commands.md": commands_page, "fairseq.md": fairseq_page, "python.md": python_page}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if outdated")
    args = parser.parse_args()
    for name, make in PAGES.items():
        page = FOLDER / name
        if not args.check:
            page.write_text(make(), encoding="utf-8")
        elif page.read_text(encoding="utf-8") != make():
            raise SystemExit(f"{page} is out of date. Run scripts/reference.py.")


if __name__ == "__main__":
    main()
