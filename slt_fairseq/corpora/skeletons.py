"""Progressive Transformers' skeletons: parallel .skels, .text, .gloss and .files, a line a clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.features.sources.skeletons import skeleton_clips

_ENDINGS = (".skels", ".text", ".gloss", ".files")


@register_label_format("progressive-transformers")
@dataclass
class SkeletonFormat(LabelFormat):
    summary = "Progressive Transformers' .skels files"
    example = "--train train.skels --dev dev.skels --frame-ms 40 --out data"
    finds_clips = False

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        """`path` is any of the four files, or their common stem."""
        stem = path.with_suffix("") if path.suffix in _ENDINGS else path
        skeletons, text_file, gloss_file, name_file = (Path(f"{stem}{end}") for end in _ENDINGS)
        if reading.needs_clips:
            counted = skeletons
            loaders = skeleton_clips(skeletons)
            count = len(loaders)
        else:
            counted = text_file
            count = sum(bool(line.strip()) for line in read_lines(text_file))
        texts = _parallel_lines(text_file, counted, count)
        glosses = [""] * count
        if gloss_file.exists():
            glosses = _parallel_lines(gloss_file, counted, count)
        names = [f"{stem.name}/{number + 1}" for number in range(count)]
        if name_file.exists():
            names = _parallel_lines(name_file, counted, count)
        for index in range(count):
            load = loaders[index] if reading.needs_clips else None
            place = f"{counted}, clip {index + 1}"
            yield Clip(place, names[index], texts[index], load, gloss=glosses[index])


def _parallel_lines(path: Path, counted: Path, count: int) -> list[str]:
    lines = [line.strip() for line in read_lines(path)]
    if len(lines) != count:
        lines = [line for line in lines if line]
    if len(lines) != count:
        raise InputError(f"{path} has {len(lines)} lines, but {counted} has {count}.")
    return lines
