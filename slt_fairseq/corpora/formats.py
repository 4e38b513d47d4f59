"""What a reader of labels is, and what it may ask of the run that it is part of."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.registry import Registry
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.findings import Findings
from slt_fairseq.corpora.locator import ClipLocator, folders_of


class Reading:
    """One run over a corpus's label files."""

    def __init__(
        self,
        label_files: Sequence[Path],
        findings: Findings,
        clips: Path | None = None,
        needs_clips: bool = True,
        scratch: Path | None = None,
    ) -> None:
        self.findings = findings
        self.clips = clips
        self.needs_clips = needs_clips  # false where the source is glosses
        self.scratch = scratch  # a folder for large temporary files
        self._locators: dict[Path, ClipLocator] = {}
        self._homes: dict[Path, set[Path]] = defaultdict(set)  # where each clip was expected
        self._labels_at: dict[tuple[Path, Path], set[str]] = defaultdict(set)
        self._namesakes: dict[str, set[Path]] = defaultdict(set)
        for path in label_files:
            self._namesakes[path.stem].add(_absolute(path.parent))

    def name_of(self, labels: Path) -> str:
        """The file's name without its ending, and with its folders if another has that name."""
        folders = self._namesakes[labels.stem]
        if len(folders) < 2:
            return labels.stem
        below = _absolute(labels.parent).relative_to(os.path.commonpath(list(folders)))
        return (below / labels.stem).as_posix()

    def find(self, labels: Path, *names: str, home: Path | None = None) -> Path | None:
        """The first of these clips that is in --clips, or else beside the labels."""
        if not self.needs_clips:
            return None
        for name in names:
            found = self._locator(labels).find(name, home)
            if found is None:
                continue
            if home is None:
                return found
            if not _belongs_to_namesake(found, labels):
                self._homes[found].add(_absolute(home))
                self._labels_at[found, _absolute(home)].add(str(labels))
                return found
        return None

    def locate(self, labels: Path, *names: str, home: Path | None = None) -> Path | None:
        """As `find`, but a missing clip gives a path that does not exist, to be reported."""
        if not self.needs_clips:
            return None
        return self.find(labels, *names, home=home) or self._locator(labels).absent(names[0])

    def _locator(self, labels: Path) -> ClipLocator:
        folder = self.clips or labels.parent
        if folder not in self._locators:
            self._locators[folder] = ClipLocator(folder, deep=self.clips is not None)
        return self._locators[folder]

    def settled(self, clips: Iterable[Clip]) -> Iterator[Clip]:
        """The clips whose file is there, and was not found for another folder's labels too."""
        for clip in clips:
            if not self.needs_clips:
                yield replace(clip, features=None)
            elif clip.path is None:
                yield clip
            elif not clip.path.exists():
                self.findings.missing(clip)
            elif self._is_contested(clip, clip.path):
                self.findings.missing(
                    replace(clip, features=clip.path.with_suffix(".*")),
                    f"{clip.path} may be the recording of the same name in another folder. "
                    "Keep the recordings' folders below --clips, as `slt extract --root` does",
                )
            else:
                yield clip

    def _is_contested(self, clip: Clip, path: Path) -> bool:
        homes = self._homes.get(path, set())
        if len(homes) < 2:
            return False
        above = set(folders_of(path.parent))
        shared = {home: len(above & set(folders_of(home))) for home in homes}
        nearest = [home for home in homes if shared[home] == max(shared.values())]
        if len(nearest) > 1:
            return True
        owners = self._labels_at[path, nearest[0]]
        return not any(clip.place.startswith(f"{labels},") for labels in owners)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _belongs_to_namesake(clip: Path, labels: Path) -> bool:
    """Whether the clip is day1/take.npy, and the labels are day2/take.srt beside day1/take.srt."""
    own = _absolute(labels)
    namesake = own.parent.parent / _absolute(clip).parent.name / own.name
    return clip.stem in own.name and namesake != own and namesake.exists()


@dataclass
class LabelFormat:
    """A reader of one format. Its fields are its options, and flags of `slt prepare`."""

    summary: ClassVar[str] = ""
    example: ClassVar[str] = ""  # the arguments of a typical command
    finds_clips: ClassVar[bool] = True  # false if the label files hold the features
    clips_lie_beside: ClassVar[bool] = False  # whether --clips may be left out
    names_own_files: ClassVar[bool] = False  # by its options, in place of --train and --dev
    source_fps: ClassVar[float | None] = None  # of the corpus's folders of pictures

    def read(self, path: Path, reading: Reading) -> Iterable[Clip]:
        """The clips of one label file. Bad rows go to `reading.findings`."""
        raise NotImplementedError

    def read_split(self, paths: Sequence[Path], reading: Reading) -> list[Clip]:
        """The clips of the files that are given together."""
        clips: list[Clip] = []
        for path in paths:
            with reading.findings.file():
                if not path.exists() and self.finds_clips:
                    raise InputError(f"{path}: there is no such file.")
                clips.extend(self.read(path, reading))
        return clips

    def own_files(self) -> list[Path]:
        """The label files, for a format that names its own."""
        return []

    def finish(self, reading: Reading) -> None:
        """Check or report what shows only once all files are read."""


LABEL_FORMATS: Registry[type[LabelFormat]] = Registry("label format")
register_label_format = LABEL_FORMATS.register
