"""How2Sign's official table, and the one that comes with its I3D features."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import read_rows, seconds_in
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.features.frames import Span

_FORMS = (("sentence_name", "sentence"), ("id", "signs_file", "translation"))


@register_label_format("how2sign")
@dataclass
class How2SignFormat(LabelFormat):
    summary = "How2Sign's table, or its I3D TSV"
    example = "--train realigned_train.csv --dev realigned_val.csv --clips videos --out data"

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        for place, row in read_rows(path, *_FORMS, findings=reading.findings):
            read_row = _i3d_clip if "signs_file" in row else _official_clip
            with reading.findings.row(place):
                yield read_row(place, row, path, reading)


def _i3d_clip(place: str, row: dict[str, str], path: Path, reading: Reading) -> Clip:
    """Each file holds one sentence, though `signs_offset` refers to the uncut video."""
    return Clip(
        place,
        row["id"],
        row["translation"],
        reading.locate(path, PurePosixPath(row["signs_file"]).stem),
        gloss=row.get("glosses", ""),
        signer=row.get("signer_id", ""),
    )


def _official_clip(place: str, row: dict[str, str], path: Path, reading: Reading) -> Clip:
    """A clip that is named after its sentence is whole. The row's times cut an uncut video."""
    name = row["sentence_name"]
    uncut = None
    if reading.find(path, name) is None:
        uncut = reading.find(path, row.get("video_name", ""))
    if uncut is None:
        return Clip(place, name, row["sentence"], reading.locate(path, name))
    suffix = "_realigned" if "start_realigned" in row else ""
    start = seconds_in(row, f"start{suffix}")
    end = seconds_in(row, f"end{suffix}")
    if start is None or end is None:
        raise InputError(f"{uncut} is uncut, and the row has no start and end.")
    return Clip(place, name, row["sentence"], uncut, Span(start, end))
