"""Which symbol of the CTC head spells each token of the text."""

from collections import defaultdict

import regex

from slt_fairseq.common.errors import InputError
from slt_fairseq.text.symbols import BLANK, SPECIALS
from slt_fairseq.text.tokenizer import SPACE, Tokenizer, Vocabulary

_PUNCTUATION = regex.compile(r"\p{P}")
_NO_SYMBOLS = (BLANK,) * len(SPECIALS)


def own_spelling(vocabulary: Vocabulary) -> tuple[int, ...]:
    """For a head on this very vocabulary, where each token is its own symbol."""
    return (*_NO_SYMBOLS, *vocabulary.numbers.values())


def gloss_spelling(tokenizer: Tokenizer, glosses: Vocabulary) -> tuple[int, ...]:
    """For a gloss head, if each word is a gloss but for letter case and punctuation.

    A token that is only punctuation has no symbol. Raises if a word has no gloss, or several.
    """
    if tokenizer.kind != "word" and not tokenizer.unspaced:
        raise InputError(f"its tokens are {tokenizer.kind} pieces, and its CTC head gives glosses.")
    similar = defaultdict(list)
    for gloss in glosses.symbols:
        similar[_letters(gloss)].append(gloss)
    spelling = list(_NO_SYMBOLS)
    for token in tokenizer.vocabulary.symbols:
        word = token.replace(SPACE, "")
        own = _gloss_of(word, similar[_letters(word)])
        spelling.append(BLANK if own is None else glosses.numbers[own])
    return tuple(spelling)


def _gloss_of(word: str, similar: list[str]) -> str | None:
    if word in similar:
        return word
    alike = [gloss for gloss in similar if gloss.casefold() == word.casefold()]
    if not alike and not _letters(word):
        return None
    candidates = alike or similar
    if not candidates:
        raise InputError(f"the word {word!r} is not among its glosses.")
    if len(candidates) > 1:
        raise InputError(f"the word {word!r} could be the gloss {' or '.join(candidates)}.")
    return candidates[0]


def _letters(word: str) -> str:
    return _PUNCTUATION.sub("", word).casefold()
