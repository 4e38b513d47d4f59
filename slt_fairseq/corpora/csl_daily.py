"""CSL-Daily: label pickles, and a file that gives each clip's split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.flags import cli_option
from slt_fairseq.common.pickles import load_pickle
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import read_rows
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.corpora.label_dicts import is_label_dict, label_dict_clips
from slt_fairseq.corpora.signjoey import signjoey_clips


@register_label_format("csl-daily")
@dataclass
class CslDailyFormat(LabelFormat):
    summary = "CSL-Daily's label pickle and split file"
    example = "--labels csl2020ct_v2.pkl --splits split_1.txt --clips features --out data"
    source_fps = 30.0
    names_own_files = True

    labels: Sequence[Path] = cli_option(
        (), "csl2020ct_v2.pkl, or label files in SignJoey's or Uni-Sign's form", "FILE", nargs="+"
    )
    splits: Path | None = cli_option(None, "the corpus's split_1.txt", "FILE")

    def own_files(self) -> list[Path]:
        if not self.labels or self.splits is None:
            raise InputError("both --labels and --splits are needed.")
        return [self.splits, *self.labels]

    def read_split(self, paths: Sequence[Path], reading: Reading) -> list[Clip]:
        split_file, *label_files = paths
        findings = reading.findings
        known = {clip.id: clip for path in label_files for clip in _labels(path, reading)}
        clips = []
        for place, row in read_rows(split_file, ("name", "split"), findings=findings):
            name = row["name"]
            if name not in known:  # the official release has one such clip
                findings.leave_out(f"{place}: {name} has no labels")
                continue
            with findings.row(place):
                if not row["split"]:
                    raise InputError("the split is empty.")
                features = reading.locate(split_file, name)
                clips.append(
                    replace(known[name], place=place, features=features, split=row["split"])
                )
        used = {clip.id for clip in clips}
        for name, clip in known.items():
            if name not in used:
                findings.leave_out(f"{clip.place}: {name} is in no split")
        return clips


def _labels(path: Path, reading: Reading) -> Iterable[Clip]:
    content = load_pickle(path)
    if isinstance(content, list):
        return signjoey_clips(content, path, reading)
    if is_label_dict(content) and "info" not in content:
        return label_dict_clips(content, path, reading)
    try:
        return [
            Clip(
                f"{path}, clip {number}",
                row["name"],
                "".join(row["label_char"]),
                None,
                gloss=" ".join(row["label_gloss"]),
                signer=str(row["signer"]),
            )
            for number, row in enumerate(content["info"], 1)
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not CSL-Daily's label file ({error!r}).") from None
