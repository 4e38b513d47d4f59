"""Opening one checkpoint, or several that translate together."""

import os
from collections.abc import Sequence
from pathlib import Path

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located

Location = str | os.PathLike[str]


def member_paths(paths: Location | Sequence[Location]) -> list[str]:
    """The checkpoints in a list, or in fairseq's form "a.pt:b.pt"."""
    if not isinstance(paths, str | os.PathLike):
        members = [os.fspath(path) for path in paths]
    elif Path(paths).exists():
        members = [os.fspath(paths)]
    else:
        members = os.fspath(paths).split(os.pathsep)
    if not members or "" in members:
        raise InputError(f"{paths!r} lacks a checkpoint's name. An ensemble is a.pt:b.pt.")
    return members


def require_compatible(specs: Sequence[ModelSpec], names: Sequence[object]) -> None:
    """Members may differ in architecture, but not in the frames and tokens that they use."""
    for spec, name in zip(specs[1:], names[1:]):
        with located(f"{name} cannot join an ensemble with {names[0]}"):
            spec.corpus.require_same_interface(specs[0].corpus, "the first member's")


def require_text(specs: Sequence[ModelSpec]) -> None:
    for number, spec in enumerate(specs, 1):
        if not spec.translates:
            raise InputError(
                f"member {number} of the ensemble was trained on glosses alone, "
                "so it can only help with --glosses."
            )


def require_same_spelling(specs: Sequence[ModelSpec]) -> None:
    """For joint decoding, in which each member consults its own CTC head."""
    for number, spec in enumerate(specs[1:], 2):
        if not spec.can_decode_jointly or spec.spelling != specs[0].spelling:
            raise InputError(
                f"member {number} of the ensemble has no CTC head like the first one's. "
                "Search with a CTC weight of 0."
            )


def require_same_glosses(specs: Sequence[ModelSpec]) -> None:
    """For recognising glosses."""
    for number, spec in enumerate(specs, 1):
        name = "this model" if len(specs) == 1 else f"member {number} of the ensemble"
        if spec.ctc_labels != "gloss":
            raise InputError(
                f"{name} has no gloss head, so it cannot write glosses. "
                "Train with --ctc-head auto on a corpus that has glosses."
            )
        if spec.corpus.glosses != specs[0].corpus.glosses:
            raise InputError(f"{name} knows other glosses than the first.")
