"""SignJoey's format: a gzipped pickle of a list of dicts with name, signer, gloss, text and sign."""

from functools import partial
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.pickles import load_pickle
from slt_fairseq.corpora.clip import Clip


def read_signjoey(path: Path) -> list[Clip]:
    return signjoey_clips(load_pickle(path), path)


def signjoey_clips(rows: Any, path: Path) -> list[Clip]:
    if not isinstance(rows, list):
        raise InputError(
            f"{path} holds a {type(rows).__name__}, but a SignJoey file holds a list of clips."
        )
    return [_clip(row, f"{path}, clip {number}") for number, row in enumerate(rows, 1)]


def _clip(row: Any, place: str) -> Clip:
    for key in ("name", "text"):
        if not isinstance(row, dict) or row.get(key) is None:
            raise InputError(f"{place}: there is no {key!r}.")
    gloss, signer = row.get("gloss") or "", row.get("signer")
    if not isinstance(row["text"], str) or not isinstance(gloss, str):
        raise InputError(f"{place}: 'text' and 'gloss' must be strings.")
    name = str(row["name"])
    return Clip(
        place,
        name,
        row["text"],
        partial(row.get, "sign"),
        None,
        gloss,
        "" if signer is None else str(signer),
    )
