"""RWTH-PHOENIX-Weather 2014T's annotation files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.flags import cli_option
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import read_rows
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format


@register_label_format("phoenix14t")
@dataclass
class PhoenixFormat(LabelFormat):
    summary = "PHOENIX-2014T's *.corpus.csv"
    example = "--train train.corpus.csv --dev dev.corpus.csv --clips i3d --frame-ms 80 --out data"
    source_fps = 25.0

    final_stop: bool = cli_option(False, 'end each sentence in " .", as published scores assume')

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        for place, row in read_rows(path, ("name", "translation"), findings=reading.findings):
            # Only some of the corpus's files end in " .". That moves BLEU, so all are made alike.
            text = row["translation"].removesuffix(" .")
            if self.final_stop and text:
                text += " ."
            with reading.findings.row(place):
                yield Clip(
                    place,
                    row["name"],
                    text,
                    reading.locate(path, row["name"]),
                    gloss=row.get("orth", ""),
                    signer=row.get("speaker", ""),
                )
