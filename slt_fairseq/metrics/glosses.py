"""The clean-up of glosses that published error rates on PHOENIX-2014T include.

It evens out what the corpus's annotation does not mark consistently. Hypotheses and references
both go through it.
"""

import re
from itertools import groupby

_EVENT = re.compile(r"__[^_]*__")  # no sign, such as __ON__ or __EMOTION__
_VARIANT = re.compile(
    r"""\b(loc|cl)-     # signed at a place, or as a classifier
    | -PLUSPLUS\b       # with a repeated movement
    | (?<=[A-Z])RAUM\b  # NORDRAUM, the northern area, counts as NORD
    """,
    re.VERBOSE,
)
_LETTER = re.compile(r"[A-Z]")


def clean_phoenix(line: str) -> str:
    """Drop events and variants, join spelled letters, and count a repeated gloss once."""
    glosses: list[str] = []
    for written in _EVENT.sub("", line).split():
        gloss = _VARIANT.sub("", written)
        previous = glosses[-1] if glosses else ""
        if (previous, gloss) == ("WIE", "AUSSEHEN"):
            glosses[-1] = "WIE-AUSSEHEN"
        elif _continues_spelling(previous, gloss):
            glosses[-1] = f"{previous}+{gloss}"
        elif gloss:
            glosses.append(gloss)
    return " ".join(gloss for gloss, _ in groupby(glosses))


def _continues_spelling(previous: str, gloss: str) -> bool:
    """Spelled letters are joined by "+". SCH and NN have signs of their own."""
    last = previous.rpartition("+")[2]
    first = gloss.partition("+")[0]
    if _LETTER.fullmatch(first):
        return bool(_LETTER.fullmatch(last)) or last in ("SCH", "NN")
    return first == "NN" and bool(_LETTER.fullmatch(last))
