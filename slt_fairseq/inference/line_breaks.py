"""Cutting a sentence into subtitles of at most two lines, where a reader expects a break."""

import math
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from slt_fairseq.text.scripts import is_unspaced

LINE_WIDTH = 42  # a Chinese, Japanese or Korean character counts as two

_LETTERS = regex.compile(r"\X")  # each with its accents
_ENDS_CLAUSE = regex.compile(r"[\p{Terminal_Punctuation}…]")
_NEVER_FIRST = regex.compile(r"[\p{Terminal_Punctuation}\p{Pe}\p{Pf}…%ー々ๆะาำ]")
_NEVER_LAST = regex.compile(r"[\p{Ps}\p{Pi}¿¡\p{Logical_Order_Exception}]")

# What a break costs, in characters of imbalance between the parts.
_AFTER_CLAUSE = 0
_AT_SPACE = 16
_AFTER_SHORT_WORD = 22  # in most languages an article or a preposition, which leads its noun
_BETWEEN_CHARACTERS = 32  # of a script without spaces
_AT_STRAY_PUNCTUATION = 200
_INSIDE_WORD = 1000


class _Break(NamedTuple):
    head: str
    tail: str
    cost: int


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def cut_into_subtitles(text: str) -> list[list[str]]:
    """The lines of each subtitle. They are about equally full, unless a clause ends near by."""
    subtitles: list[list[str]] = []
    rest = " ".join(text.split())
    while rest:
        lines = as_lines(rest)
        if lines is not None:
            return [*subtitles, lines]
        lines, rest = _first_subtitle(rest)
        subtitles.append(lines)
    return subtitles


def as_lines(text: str) -> list[str] | None:
    """One line or two, or None if the text does not fit on two without a bad break."""
    total = width(text)
    if total <= LINE_WIDTH:
        return [text]
    if total > 2 * LINE_WIDTH + 1:
        return None
    fitting = [
        option
        for option in _breaks(text, LINE_WIDTH)
        if option.cost < _AT_STRAY_PUNCTUATION and width(option.tail) <= LINE_WIDTH
    ]
    if not fitting:
        return None
    best = min(fitting, key=lambda option: option.cost + abs(width(option.head) - total / 2))
    return [best.head, best.tail]


def _first_subtitle(text: str) -> tuple[list[str], str]:
    """The lines of the first of several subtitles, and the text that is left."""
    total = width(text)
    count = max(2, math.ceil(total / (2 * LINE_WIDTH)))
    even = total / count

    def badness(option: _Break) -> float:
        return option.cost + abs(width(option.head) - even)

    for option in sorted(_breaks(text, 2 * LINE_WIDTH + 1), key=badness):
        lines = as_lines(option.head)
        if lines is not None:
            return lines, option.tail
    # One letter has more accents than a line can hold.
    return [text[: LINE_WIDTH // 2]], text[LINE_WIDTH // 2 :].lstrip()


def _breaks(text: str, widest: int) -> Iterator[_Break]:
    """Every place between two letters, up to this width."""
    reached = 0
    for letter in _LETTERS.finditer(text):
        reached += width(letter[0])
        if reached > widest or letter.end() == len(text):
            return
        if letter[0] != " ":
            head = text[: letter.end()]
            tail = text[letter.end() :]
            yield _Break(head, tail.lstrip(), _cost(head, tail))


def _cost(head: str, tail: str) -> int:
    is_at_space = tail[0] == " "
    if not is_at_space and not is_unspaced([head[-1]]) and not is_unspaced([tail[0]]):
        return _INSIDE_WORD
    if _NEVER_FIRST.match(tail.lstrip()) or _NEVER_LAST.match(head[-1]):
        return _AT_STRAY_PUNCTUATION
    if _ENDS_CLAUSE.match(head[-1]):
        return _AFTER_CLAUSE
    if not is_at_space:
        return _BETWEEN_CHARACTERS
    last_word = head.rpartition(" ")[2]
    return _AFTER_SHORT_WORD if width(last_word) <= 3 else _AT_SPACE
