"""The general table: id, features, text, and optionally gloss, signer, language, start and end."""

from pathlib import Path

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import read_rows, seconds_in
from slt_fairseq.features.frames import Span


def read_table(path: Path) -> list[Clip]:
    clips = []
    for place, row in read_rows(path, ("id", "features", "text")):
        with located(place):
            if not row["features"]:
                raise InputError("the features cell is empty.")
            start, end = seconds_in(row, "start"), seconds_in(row, "end")
            if {"start", "end"} <= set(row) and (start is None) != (end is None):
                raise InputError("give both start and end, or neither.")
            span = None if start is None and end is None else Span(start or 0.0, end)
        labels = {name: row.get(name, "") for name in ("gloss", "signer", "language")}
        features = path.parent / row["features"].replace("\\", "/")
        clips.append(Clip(place, row["id"], row["text"], features, span, **labels))
    return clips
