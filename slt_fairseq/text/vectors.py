"""Pretrained word vectors in the text format of word2vec, FastText and BPEmb."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.text.tokenizer import Vocabulary


def read_vectors(path: Path, vocabulary: Vocabulary) -> np.ndarray:
    """Returns (tokens, width), NaN where the file lacks a token.

    An exact match beats one in another letter case.
    """
    wanted = defaultdict(list)
    for symbol in vocabulary.symbols:
        wanted[symbol.lower()].append(symbol)
    found: dict[str, np.ndarray] = {}
    width = None
    # FastText's files have a few broken words.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            word, _, values = line.rstrip().partition(" ")
            is_header = number == 1 and word.isdigit() and values.isdigit()
            symbols = [
                symbol
                for symbol in wanted.get(word.lower(), ())
                if symbol == word or symbol not in found
            ]
            if symbols and not is_header:
                vector = _parse(values, width, f"{path}, line {number}")
                width = len(vector)
                found.update(dict.fromkeys(symbols, vector))
    if width is None:
        raise InputError(
            f"{path} has a vector for none of the corpus's tokens. Is it in word2vec's text format?"
        )
    table = np.full((len(vocabulary), width), np.nan, np.float32)
    table[vocabulary.encode(found)] = list(found.values())
    return table


def _parse(values: str, width: int | None, place: str) -> np.ndarray:
    try:
        vector = np.array(values.split(), np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if not vector.size or not np.isfinite(vector).all():
        raise InputError(f"{place}: a word must be followed by finite numbers.")
    if width not in (None, len(vector)):
        raise InputError(
            f"{place}: this vector has {len(vector)} values, but earlier ones have {width}."
        )
    return vector
