"""Placing a folder's files in time, by the numbers in their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.sources.base import Source, frame_files

_MAX_GAP = 10_000  # frames; a larger jump is a number that means something else
_NAMES_SHOWN = 6


def numbered_frames(source: Source) -> dict[int, Path]:
    """One camera's files by frame number, in order and from 0. A missing file leaves a gap."""
    files = frame_files(source.path, source.frame_endings)
    series = _series(files)
    if all(len(numbered) == 1 for numbered in series.values()):
        source.notices.update(_unnumbered_notice(files))
        return dict(enumerate(sorted(files, key=_natural_order)))
    numbered = sorted(series[choose_view(series, source.options.view)])
    numbers = _frame_numbers(numbered, source.notices)
    return {number: file for number, (_, file) in zip(numbers, numbered)}


def choose_view(names: Collection[str], view: str | None) -> str:
    """The only camera of a recording, or the one whose name has `view` in it."""
    if len(names) == 1 and view is None:
        return next(iter(names))
    if view in names:
        return str(view)
    matching = [name for name in names if view is not None and view in name]
    if len(matching) == 1:
        return matching[0]
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        shown += ", …"
    advice = "Choose one with --view and a part of its name."
    if view is not None:
        advice = f"--view {view} fits {len(matching)} of them, and must fit one."
    held = "one camera" if len(names) == 1 else f"{len(names)} cameras or series of frames"
    raise InputError(f"this holds {held}: {shown}. {advice}")


def _unnumbered_notice(files: Sequence[Path]) -> list[str]:
    if len(files) == 1:
        return []
    return ["the names do not number the frames, so these are taken in the order of their names."]


def _pieces(file: Path) -> list[str]:
    """Text and digits in turn, so that the odd places are numbers."""
    return re.split(r"([0-9]+)", file.stem)


def _natural_order(file: Path) -> list[str | int]:
    return [int(piece) if place % 2 else piece for place, piece in enumerate(_pieces(file))]


def _series(files: Sequence[Path]) -> dict[str, list[tuple[int, Path]]]:
    """Group names that differ only in their frame number, which is the one that varies most."""
    alike = defaultdict(list)
    for file in files:
        pieces = _pieces(file)
        alike[(*pieces[::2], file.suffix.lower())].append((pieces, file))
    series = defaultdict(list)
    for members in alike.values():
        places = range(1, len(members[0][0]), 2)
        variety = {place: len({pieces[place] for pieces, _ in members}) for place in places}
        counter = max(reversed(places), key=variety.__getitem__, default=None)
        for pieces, file in members:
            if counter is None:
                series[file.name].append((0, file))
                continue
            name = "".join([*pieces[:counter], "#", *pieces[counter + 1 :], file.suffix.lower()])
            series[name].append((int(pieces[counter]), file))
    return series


def _frame_numbers(numbered: list[tuple[int, Path]], notices: set[str]) -> list[int]:
    first = numbered[0][0]
    steps = [later - earlier for (earlier, _), (later, _) in pairwise(numbered)]
    unit = min(steps, default=1)
    for step, (_, earlier), (_, later) in zip(steps, numbered, numbered[1:]):
        if step == 0:
            raise InputError(f"{earlier.name} and {later.name} have the same frame number.")
        if unit and (step % unit or step > _MAX_GAP * unit):
            raise InputError(
                f"the names' numbers go up by {unit}, but by {step} from {earlier.name} to "
                f"{later.name}, so they do not count frames. Number the files 0, 1, 2 and so on."
            )
    numbers = [(number - first) // unit for number, _ in numbered]
    if unit > 1:
        notices.add(f"the names' numbers go up by {unit}, which is taken as one frame.")
    if first > unit:
        notices.add("the names' numbers do not start at 0 or 1. Time counts from the first file.")
    if np.any(np.diff(numbers) > 1):
        notices.add("some numbered frames are missing. The others keep their times.")
    return numbers
