"""Refusing a recipe's misspelt settings, which hydra adds and fairseq then never reads."""

from collections.abc import Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from fairseq.dataclass.configs import FairseqConfig

from slt_fairseq.common.errors import InputError

_ALIKE = 0.8  # on difflib's scale, from 0 to 1


def require_known_names(run: Any, sections: Sequence[str]) -> None:
    """Check fairseq's own `sections`. It checks those of the task, the model and the like itself.

    A recipe may keep values of its own at the top, unless their name is nearly a section's.
    """
    whole = FairseqConfig()
    known = [f"{part}.{name}" for part in sections for name in _names(getattr(whole, part))]
    for section in sections:
        for name in run[section]:
            if f"{section}.{name}" not in known:
                elsewhere = [key for key in known if key.endswith(f".{name}")]
                meant = elsewhere or get_close_matches(f"{section}.{name}", known, cutoff=_ALIKE)
                raise _unknown(f"{section}.{name}", meant)
    for name in run:
        meant = get_close_matches(name, _names(whole), cutoff=_ALIKE)
        if meant and name not in meant:
            raise _unknown(name, meant)


def _names(settings: Any) -> list[str]:
    return [field.name for field in fields(settings)]


def _unknown(name: str, meant: Sequence[str]) -> InputError:
    hint = f" Did you mean {meant[0]}?" if meant else ""
    return InputError(f"there is no setting {name}.{hint}")
