"""Reading a corpus's labels, in any registered format."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.flags import cli_option, take_options
from slt_fairseq.corpora import (  # noqa: F401 (each registers its format)
    csl_daily,
    elan,
    how2sign,
    label_dicts,
    phoenix,
    signjoey,
    skeletons,
    sp10,
    table,
)
from slt_fairseq.corpora.clip import SPLIT_NAMES, SPLITS, Clip
from slt_fairseq.corpora.findings import Findings
from slt_fairseq.corpora.formats import LABEL_FORMATS, LabelFormat, Reading
from slt_fairseq.corpora.splits import SplitRule, Splits, divide, unify_signers
from slt_fairseq.text.tokenizer import Normalizer

MAX_TEXT_CHARACTERS = 4_000
_UNSPLIT = ""


@dataclass(frozen=True)
class LabelFiles:
    """Which labels are read, and what becomes of rows that cannot be used."""

    files: Sequence[Path] = cli_option(
        (), "labels to be split, in place of --train and --dev", "FILE", nargs="*"
    )
    train: Sequence[Path] = cli_option((), "labels of the clips to learn from", "FILE", nargs="+")
    dev: Sequence[Path] = cli_option(
        (), "labels of the clips on which checkpoints and settings are chosen", "FILE", nargs="+"
    )
    test: Sequence[Path] = cli_option(
        (), "labels of the clips for the final score; optional", "FILE", nargs="+"
    )
    source: str = cli_option(
        "signing",
        "what is translated: the clips (the default), or the glosses, which need no clips",
        choices=("signing", "gloss"),
    )
    clips: Path | None = cli_option(
        None, "a folder below which the features, key points or videos are found by name", "DIR"
    )
    skip_missing: bool = cli_option(False, "leave out, and list, the rows whose clip is not there")
    skip_bad: bool = cli_option(False, "leave out, and list, every row that cannot be used")

    @property
    def needs_clips(self) -> bool:
        return self.source != "gloss"


class Labels:
    """A corpus's label files and their reader. Building it only checks the options."""

    def __init__(self, format: str, options: dict[str, Any]) -> None:
        """Takes the options that are about labels out of `options`."""
        self.format: LabelFormat = take_options(LABEL_FORMATS[format], options)
        self.files = take_options(LabelFiles, options)
        self.rule = take_options(SplitRule, options)
        self.findings = Findings(self.files.skip_bad, self.files.skip_missing)
        self._groups = {name: getattr(self.files, name) for name in SPLITS}
        self._groups[_UNSPLIT] = [*self.files.files, *self.format.own_files()]
        self._groups = {name: paths for name, paths in self._groups.items() if paths}
        self.paths: list[Path] = [path for paths in self._groups.values() for path in paths]
        self._check_options()

    def _check_options(self) -> None:
        is_split = {"train", "dev"} <= set(self._groups) and _UNSPLIT not in self._groups
        if not is_split and set(self._groups) != {_UNSPLIT}:
            raise InputError(
                "give --train and --dev, with or without --test; or else only files to be split."
            )
        if is_split and self.rule != SplitRule():
            raise InputError(
                "--train and --dev are the splits already. "
                "To have splits or folds made, give the files without these flags."
            )
        for paths in self._groups.values():
            _refuse_repeats(paths)
        finds_clips = self.format.finds_clips and self.files.needs_clips
        if self.files.clips is not None and not finds_clips:
            raise InputError("--clips does not apply, since no clip's file is read.")
        if self.files.clips is None and finds_clips and not self.format.clips_lie_beside:
            raise InputError("--clips is needed: the folder of the features or videos.")

    def read(self, scratch: Path | None = None) -> Splits:
        """The usable clips of each group of files. Faults gather in `findings`."""
        reading = Reading(
            self.paths, self.findings, self.files.clips, self.files.needs_clips, scratch
        )
        groups = {
            name: self.format.read_split(paths, reading) for name, paths in self._groups.items()
        }
        with self.findings.file():
            if not self.findings.is_hopeless:
                self.format.finish(reading)
        for name, clips in groups.items():
            groups[name] = self._with_labels(reading.settled(clips))
            self._check_named_split(name, groups[name])
        if self.findings.is_hopeless:
            self.findings.raise_faults()
        return unify_signers(groups, self.findings)

    def folds(self, scratch: Path | None = None) -> dict[str, Splits]:
        """The splits of each fold, by the name of its folder. Without folds, that name is empty."""
        groups = self.read(scratch)
        folds = {"": groups}
        if _UNSPLIT in groups:
            self.require_clips(groups)
            try:
                folds = divide(groups[_UNSPLIT], self.rule, self.findings)
            except InputError:
                self.findings.raise_faults()  # the likelier cause of too few clips
                raise
        for splits in folds.values():
            for name, clips in splits.items():
                splits[name] = self.without_duplicates(clips)
        return folds

    def require_clips(self, splits: dict[str, Any]) -> None:
        """Raise the faults so far if a split is empty, or else say that it is."""
        for name, clips in splits.items():
            if not clips:
                self.findings.raise_faults()
                files = " ".join(map(str, self._groups.get(name, self.paths)))
                causes = "".join(f"\n  {notice}" for notice in self.findings.notices)
                raise InputError(f"{files}: the {name or 'given'} split has no clips.{causes}")

    def _with_labels(self, clips: Iterable[Clip]) -> list[Clip]:
        usable = []
        for clip in clips:
            with self.findings.row(clip.place, clip):
                _check_labels(clip, needs_gloss=not self.files.needs_clips)
                usable.append(clip)
        return usable

    def _check_named_split(self, name: str, clips: Sequence[Clip]) -> None:
        """A whole corpus's table under --train would bring its test rows along."""
        named = {clip.split.lower() for clip in clips if clip.split}
        named = {SPLIT_NAMES.get(split, split) for split in named}
        if name == "train" and "train" in named and len(named) > 1:
            with self.findings.file():
                raise InputError(
                    f"{self._groups[name][0]}: the split column has {', '.join(sorted(named))}, "
                    "but all rows are given as --train. Give the table without --train and --dev "
                    "to follow the column, or name it in --ignore-column."
                )

    def without_duplicates(self, clips: Sequence[Clip]) -> list[Clip]:
        by_id: dict[str, Clip] = {}
        for clip in clips:
            first = by_id.setdefault(clip.id, clip)
            if first is not clip:
                with self.findings.row(clip.place, clip):
                    raise InputError(f"duplicate id {clip.id!r}, first used at {first.place}.")
        return list(by_id.values())


def read_clips(
    paths: Iterable[str | os.PathLike[str]], format: str = "table", **options: Any
) -> tuple[list[Clip], list[str]]:
    """The clips that these files label, and notices for the user. Features are not read.

    `options` are those of `slt prepare` for labels, such as `clips`, `source` and `skip_bad`.
    """
    given = {**options, "files": paths}
    labels = Labels(format, given)
    if given:
        raise TypeError(f"read_clips() has no option {', '.join(given)}")
    groups = labels.read()
    labels.findings.raise_faults()
    labels.require_clips(groups)
    return groups[_UNSPLIT], labels.findings.notices


def _refuse_repeats(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice.")
        seen.add(path.resolve())


def _check_labels(clip: Clip, needs_gloss: bool) -> None:
    if not clip.id:
        raise InputError("the id is empty.")
    length = max(len(clip.text), len(clip.gloss))
    if length > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"a label has {length:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}."
        )
    if not Normalizer()(clip.text):
        raise InputError("the text is empty.")
    if needs_gloss and not Normalizer()(clip.gloss):
        raise InputError("there are no glosses to translate from.")
