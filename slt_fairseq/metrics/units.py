"""The units that text is scored by: words, characters for scripts without spaces, or glosses."""

import unicodedata
from collections.abc import Sequence

import regex

from slt_fairseq.text.scripts import count_unspaced, is_unspaced

# "mixed" lets each reference decide between word and char. "gloss" is a word that keeps its case.
UNITS = ("word", "char", "mixed", "gloss")
_LETTER = regex.compile(r"\p{L}")
_CHINESE_CHARACTER = regex.compile(r"\p{Han}")
_CHINESE_SHARE = 0.95  # of the letters without spaces; Japanese is about half kana


def composed(text: str) -> str:
    """One spelling for text that looks the same, such as "ü" as one code point or as two."""
    return unicodedata.normalize("NFC", text)


def unit_of(references: Sequence[str]) -> str:
    """The unit that suits these references: "word", "char", or "mixed" if they need both."""
    if is_unspaced(references):
        has_others = any(map(_is_spaced_throughout, references))
        return "mixed" if has_others else "char"
    has_others = any(is_unspaced([reference]) for reference in references)
    return "mixed" if has_others else "word"


def sentence_unit(reference: str, unit: str) -> str:
    """The unit for one sentence of a corpus whose unit is `unit`."""
    if unit != "mixed":
        return unit
    return "char" if is_unspaced([reference]) else "word"


def units(text: str, unit: str) -> list[str]:
    """Cut a sentence as the papers do: in lower case, at spaces or into characters."""
    text = composed(text)
    if unit == "gloss":
        return text.split()
    words = text.lower().split()
    if unit == "char":
        return list("".join(words))
    return words


def standard_tokenizer(references: Sequence[str], unit: str) -> str:
    """The name of sacreBLEU's tokeniser for sentences that all have this unit.

    Its "zh" only cuts out Chinese characters, and would leave a Thai or kana sentence as one word.
    """
    if unit != "char":
        return "13a"
    chinese = 0
    unspaced = 0
    for reference in references:
        chinese += len(_CHINESE_CHARACTER.findall(reference))
        unspaced += count_unspaced(reference)
    return "zh" if chinese > _CHINESE_SHARE * unspaced else "char"


def _is_spaced_throughout(text: str) -> bool:
    return count_unspaced(text) == 0 and _LETTER.search(text) is not None
