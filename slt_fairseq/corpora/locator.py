"""Finding a clip's file by name, in a folder of features, poses, videos or folders of frames."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.images import IMAGE_ENDINGS
from slt_fairseq.features.sources import clip_endings
from slt_fairseq.features.sources.video import VIDEO_ENDINGS

_POINT_FOLDER = "a folder of key points"
_PICTURE_FOLDER = "a folder of pictures"


def _forms() -> tuple[str, ...]:
    """In order of preference, for a clip that is there in several forms.

    Key points come before video, since the video beside them is often only a drawing of them.
    """
    others = [ending for ending in clip_endings() if ending not in VIDEO_ENDINGS]
    return (*others, _POINT_FOLDER, *VIDEO_ENDINGS, _PICTURE_FOLDER)


class _Candidate(NamedTuple):
    rank: int
    path: str
    folders: tuple[str, ...]  # all that lie above the clip's name


class ClipLocator:
    """An index of the clips in a folder, and with `deep` in the folders below it."""

    def __init__(self, folder: Path, deep: bool = True) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        self.folder = folder
        self._forms = _forms()
        self._candidates: dict[str, list[_Candidate]] = defaultdict(list)
        visited = set()
        for parent, folders, files in os.walk(folder, followlinks=True):
            visited.add(os.path.realpath(parent))
            is_top = parent == str(folder)
            self._index(parent, files, with_files=deep or is_top)
            folders[:] = [
                name
                for name in sorted(folders)
                if (deep or is_top)
                and not name.startswith(".")
                and os.path.realpath(os.path.join(parent, name)) not in visited
            ]

    def _index(self, parent: str, files: Sequence[str], with_files: bool) -> None:
        above = folders_of(parent)
        names = [os.path.splitext(name) for name in files if not name.startswith(".")]
        for stem, ending in names:
            if with_files and ending.lower() in self._forms:
                self._add(stem, ending.lower(), os.path.join(parent, stem + ending), above)
        form = _folder_form(names)
        if form is None or len(above) < 2:
            return
        self._add(above[-1], form, parent, above[:-1])
        if above[-1] == "1":  # PHOENIX-2014 keeps a clip's pictures one level down
            self._add(above[-2], form, parent, above[:-2])

    def _add(self, name: str, form: str, path: str, folders: tuple[str, ...]) -> None:
        self._candidates[_composed(name)].append(_Candidate(self._forms.index(form), path, folders))

    def find(self, name: str, home: Path | None = None) -> Path | None:
        """The clip of this name, which has no ending, and may have folders in front.

        `home` is the folder where the labels expect it. Of several clips with one name, that
        whose folders are most like `home` is taken.
        """
        *above, stem = _composed(name).split("/")
        found = [
            candidate
            for candidate in self._candidates.get(stem, ())
            if not above or list(candidate.folders[-len(above) :]) == above
        ]
        if len(found) > 1 and home is not None:
            found = _nearest(found, home)
        if not found:
            return None
        found.sort()
        if len(found) > 1 and found[0].rank == found[1].rank:
            raise InputError(f"both {found[0].path} and {found[1].path} could be the clip {name}.")
        return Path(found[0].path)

    def absent(self, name: str) -> Path:
        """A path that does not exist, by which a missing clip is reported."""
        return self.folder / f"{name}.*"


def folders_of(folder: str | Path) -> tuple[str, ...]:
    return Path(_composed(os.path.abspath(folder))).parts


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores "ü" as two characters


def _folder_form(names: Sequence[tuple[str, str]]) -> str | None:
    """What kind of clip a folder with these stems and endings is, if it is one."""
    endings = [ending.lower() for _, ending in names]
    if 2 * sum(ending in IMAGE_ENDINGS for ending in endings) > len(names):
        return _PICTURE_FOLDER
    numbered_arrays = sum(stem[-1:].isdigit() and ending == ".npy" for stem, ending in names)
    if 2 * (endings.count(".json") + numbered_arrays) > len(names):
        return _POINT_FOLDER
    return None


def _nearest(candidates: list[_Candidate], home: Path) -> list[_Candidate]:
    """Those that share most folder names with `home`, such as "day1".

    Lying right beside the labels counts for nothing: the preference for features decides then.
    """
    above = folders_of(home)
    elsewhere = [candidate for candidate in candidates if candidate.folders != above]
    if not elsewhere:
        return candidates
    shared = {candidate: len(set(above) & set(candidate.folders)) for candidate in candidates}
    most = max(shared[candidate] for candidate in elsewhere)
    return [candidate for candidate in candidates if shared[candidate] >= most]
