"""SignJoey's format: a gzipped pickle of a list of dicts with name, signer, gloss, text, sign."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.corpora.label_dicts import is_label_dict, label_dict_clips, labels_in
from slt_fairseq.corpora.spooling import load_spooled, resolve
from slt_fairseq.features.frames import checked_frames


@register_label_format("signjoey")
@dataclass
class SignJoeyFormat(LabelFormat):
    summary = "SignJoey's gzipped pickles, which hold the features"
    example = "--train phoenix14t.train --dev phoenix14t.dev --frame-ms 40 --out data"
    finds_clips = False

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        rows = load_spooled(path, reading.scratch)
        if is_label_dict(rows) and not reading.needs_clips:
            return label_dict_clips(rows, path, reading)
        if is_label_dict(rows):
            raise InputError(
                f"{path} holds only labels, in the form of GFSLT-VLP and Uni-Sign. "
                "Read it with `slt prepare uni-sign --clips DIR`."
            )
        if not isinstance(rows, list):
            raise InputError(
                f"{path} holds a {type(rows).__name__}, but a SignJoey file holds a list of clips."
            )
        return signjoey_clips(rows, path, reading)

    def read_split(self, paths: Sequence[Path], reading: Reading) -> list[Clip]:
        """A clip that several files hold gets their features side by side, as in SignJoey."""
        parts: dict[tuple[str, int], list[Clip]] = defaultdict(list)
        for path in paths:
            counts: dict[str, int] = defaultdict(int)  # a name twice in one file stays a fault
            for clip in super().read_split([path], reading):
                parts[clip.id, counts[clip.id]].append(clip)
                counts[clip.id] += 1
        most = max(map(len, parts.values()), default=0)
        if most > 1:
            reading.findings.notice(
                f"{', '.join(map(str, paths))} hold the same clips, so their features are "
                "joined frame by frame."
            )
        clips = []
        for found in parts.values():
            with reading.findings.row(found[0].place):
                if len(found) < most:
                    raise InputError(f"{found[0].id} is in only {len(found)} of {most} files.")
                clips.append(_joined(found))
        return clips


def signjoey_clips(rows: list[Any], path: Path, reading: Reading) -> Iterator[Clip]:
    for number, row in enumerate(rows, 1):
        place = f"{path}, clip {number}"
        with reading.findings.row(place):
            text, gloss, signer = labels_in(row)
            if row.get("name") is None:
                raise InputError("there is no 'name'.")
            load = partial(resolve, row.get("sign"))
            yield Clip(place, str(row["name"]), text, load, gloss=gloss, signer=signer)


def _joined(parts: list[Clip]) -> Clip:
    first, *others = parts
    for other in others:
        for label in ("text", "gloss", "signer"):
            if getattr(other, label) != getattr(first, label):
                raise InputError(f"{first.id} has another {label} in {other.place}.")
    if not others:
        return first
    return replace(first, features=partial(_side_by_side, parts))


def _side_by_side(parts: list[Clip]) -> np.ndarray:
    """Returns (frames, the sum of the parts' widths)."""
    arrays = []
    for part in parts:
        assert callable(part.features)
        arrays.append(checked_frames(part.features(), part.place))
        if len(arrays[-1]) != len(arrays[0]):
            raise InputError(
                f"{part.id} has {len(arrays[0])} frames, but {len(arrays[-1])} in {part.place}."
            )
    return np.concatenate(arrays, axis=1)
