"""GFSLT-VLP's and Uni-Sign's labels: a gzipped pickle of a dict from each name to its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.pickles import load_pickle
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.corpora.spooling import resolve

_PICKLE_STARTS = (b"\x1f\x8b", b"\x80")  # gzip's mark, and pickle's own


@register_label_format("uni-sign")
@register_label_format("gfslt-vlp")
@dataclass
class LabelDictFormat(LabelFormat):
    summary = "the label pickles of GFSLT-VLP and Uni-Sign"
    example = "--train labels.train --dev labels.dev --clips poses --frame-ms 40 --out data"

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        return read_label_dict(path, reading)


def is_pickle(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2).startswith(_PICKLE_STARTS)


def is_label_dict(content: Any) -> bool:
    return isinstance(content, dict) and any(isinstance(row, dict) for row in content.values())


def read_label_dict(path: Path, reading: Reading) -> Iterator[Clip]:
    content = load_pickle(path)
    if not is_label_dict(content):
        raise InputError(
            f"{path} is a pickle, but not a dict from names to labels. "
            "Is it for `slt prepare signjoey` or `slt prepare csl-daily`?"
        )
    return label_dict_clips(content, path, reading)


def label_dict_clips(content: dict[Any, Any], path: Path, reading: Reading) -> Iterator[Clip]:
    for number, (key, row) in enumerate(content.items(), 1):
        place = f"{path}, clip {number}"
        with reading.findings.row(place):
            text, gloss, signer = labels_in(row)
            name = str(row.get("name", key))
            video = PurePosixPath(str(row.get("video_path") or name))
            names = [name, str(video.with_suffix("")), video.stem, PurePosixPath(name).name]
            features = reading.locate(path, *names)
            yield Clip(place, name, text, features, gloss=gloss, signer=signer)


def labels_in(row: Any) -> tuple[str, str, str]:
    """The text, glosses and signer of a pickled clip."""
    if not isinstance(row, dict) or row.get("text") is None:
        raise InputError("there is no 'text'.")
    gloss = row.get("gloss")
    if isinstance(gloss, list | tuple):
        gloss = " ".join(map(str, gloss))
    if not isinstance(row["text"], str) or not isinstance(gloss, str | None):
        raise InputError("'text' and 'gloss' must be strings.")
    signer = resolve(row.get("signer"))
    return row["text"], gloss or "", "" if signer is None else str(signer)
