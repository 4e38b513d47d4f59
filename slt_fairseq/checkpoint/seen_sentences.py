"""A checkpoint's record of which sentences training saw, without their text.

It is a 32-bit hash a sentence. Whoever has it can test whether a guessed sentence was among them.
"""

import base64
import hashlib
import unicodedata
from collections.abc import Iterable

import regex

_HASH_BYTES = 4
_SPACE_OR_PUNCTUATION = regex.compile(r"[\s\p{P}]")


def record_sentences(texts: Iterable[str]) -> str:
    """The value of `ModelSpec.seen_sentences`."""
    hashes = sorted(set(map(_hash, texts)))
    return base64.b64encode(b"".join(hashes)).decode()


def were_seen(texts: Iterable[str], record: str) -> list[bool]:
    """For each text, whether the record has it, apart from case, spaces and punctuation."""
    data = base64.b64decode(record)
    hashes = {data[start : start + _HASH_BYTES] for start in range(0, len(data), _HASH_BYTES)}
    return [_hash(text) in hashes for text in texts]


def _hash(text: str) -> bytes:
    letters = _SPACE_OR_PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())
    return hashlib.blake2b(letters.encode(), digest_size=_HASH_BYTES).digest()
