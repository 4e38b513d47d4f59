"""Finding a clip's file by name, in a folder of features, poses, videos or folders of frames."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from slt_fairseq.common.errors import InputError


class ClipLocator:
    def __init__(self, folder: Path, endings: Sequence[str], deep: bool = True) -> None:
        """`endings` are in order of preference, for a clip that is there in several forms."""
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        self.folder = folder
        self._paths: dict[str, list[tuple[int, Path]]] = defaultdict(list)
        for parent, folders, files in os.walk(folder, followlinks=True):
            folders[:] = [name for name in folders if deep and not name.startswith(".")]
            found = [
                (name[: -len(ending)], endings.index(ending), name)
                for name in files
                if (ending := os.path.splitext(name)[1].lower()) in endings
            ]
            for stem, rank, name in found:
                self._add(Path(parent, stem), rank, Path(parent, name))
            if files and not found and not folders:  # a folder of frames
                self._add(Path(parent), len(endings), Path(parent))
                if Path(parent).name == "1":  # PHOENIX-2014 keeps them one level down
                    self._add(Path(parent).parent, len(endings), Path(parent))

    def _add(self, stem: Path, rank: int, path: Path) -> None:
        self._paths[stem.name].append((rank, path))
        self._paths[f"{stem.parent.name}/{stem.name}"].append((rank, path))

    def find(self, *names: str) -> Path | None:
        """The first of these that exists. A name may have one folder in front."""
        for name in names:
            if found := sorted(self._paths.get(name, ())):
                if len(found) > 1 and found[0][0] == found[1][0]:
                    raise InputError(
                        f"both {found[0][1]} and {found[1][1]} could be the clip {name}."
                    )
                return found[0][1]
        return None

    def locate(self, *names: str) -> Path:
        """As `find`, but a missing clip gives a path that does not exist, to be reported with its row."""
        return self.find(*names) or self.folder / f"{names[0]}.*"
