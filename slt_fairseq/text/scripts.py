"""Telling scripts that separate words by spaces from those that do not."""

from collections.abc import Iterable

import regex

_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_LETTER = regex.compile(r"\p{L}")


def is_unspaced(texts: Iterable[str]) -> bool:
    """Whether the text is Chinese or the like, so that it is scored and timed by the character."""
    text = "".join(texts)
    # One such character carries about as much as three Latin letters.
    return not text.isascii() and 4 * len(_UNSPACED.findall(text)) > len(_LETTER.findall(text))


def count_unspaced(text: str) -> int:
    """How many characters belong to scripts without spaces."""
    return len(_UNSPACED.findall(text))
