"""Glosses as the source of a translation. Each gloss is one frame, which holds its number."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.text.tokenizer import Normalizer, Vocabulary

GLOSS_MS = 1000.0  # glosses have no times, so each counts as one second


def gloss_spec(lines: Iterable[str]) -> FeatureSpec:
    """The source that knows the glosses of these lines of a training set."""
    vocabulary = Vocabulary.of(split_glosses(line) for line in lines)
    return FeatureSpec(1, GLOSS_MS, glosses=vocabulary.symbols)


def split_glosses(line: str) -> list[str]:
    return Normalizer()(line).split()


def gloss_frames(line: str, spec: FeatureSpec) -> np.ndarray:
    """Returns (glosses, 1). A gloss that training did not have gets the unknown symbol's number."""
    numbers = _vocabulary(spec).encode(split_glosses(line))
    return np.array(numbers, np.float32).reshape(-1, 1)


def unknown_glosses(line: str, spec: FeatureSpec) -> list[str]:
    known = _vocabulary(spec).numbers
    return [gloss for gloss in split_glosses(line) if gloss not in known]


def known_in_other_case(glosses: Iterable[str], spec: FeatureSpec) -> list[str]:
    wanted = {gloss.casefold() for gloss in glosses}
    return [gloss for gloss in _vocabulary(spec).symbols if gloss.casefold() in wanted]


def _vocabulary(spec: FeatureSpec) -> Vocabulary:
    assert spec.glosses is not None
    return _cached_vocabulary(tuple(spec.glosses))


_cached_vocabulary = lru_cache(maxsize=4)(Vocabulary)  # its index is built once, not for each line
