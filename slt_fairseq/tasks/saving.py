"""A training's save folder: one writer at a time, and every file whole."""

import re
import shutil
import uuid
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from slt_fairseq.checkpoint.writing import write_state
from slt_fairseq.common.errors import exit_on_bad_input, located
from slt_fairseq.common.files import claimed, staged
from slt_fairseq.tasks import lifetime, origin

_STEMS = r"checkpoint(\d+|_\d+_\d+|_last|_best|\.best_.*_[\d.]+)"
_NUMBERED = re.compile(r"checkpoint_?\d")


class SaveFolder:
    def __init__(self, settings: Any) -> None:
        """`settings` is fairseq's section on checkpoints."""
        self.settings = settings
        self.path = Path(settings.save_dir)
        self.suffix = settings.checkpoint_suffix or ""
        self.last = self.path / f"checkpoint_last{self.suffix}.pt"
        self.best = self.path / f"checkpoint_best{self.suffix}.pt"
        self.run_id = uuid.uuid4().hex
        self.origin: origin.Origin | None = None
        self._names = re.compile(_STEMS + re.escape(f"{self.suffix}.pt"))

    def checkpoints(self) -> list[Path]:
        """Those that a training with these settings could overwrite or prune."""
        return sorted(path for path in self.path.glob("*.pt") if self._names.fullmatch(path.name))

    def take(self, held: ExitStack) -> None:
        """Claim the folder, and do fairseq's writing for it, until `held` is closed.

        fairseq copies over its files in place, where a kill would tear them and a reader would
        see them change.
        """
        with located(f"--save-dir {self.path} is in use"):
            held.enter_context(claimed(self.last))
            held.enter_context(claimed(self.best))
        for draft in self.path.glob(".checkpoint*.partial"):
            if self._names.fullmatch(draft.name[1:].rsplit(".", 2)[0]):
                draft.unlink()  # left by a kill
        held.enter_context(lifetime.replaced(checkpoint_utils, "torch_persistent_save", self._save))
        held.enter_context(lifetime.replaced(PathManager, "copy", self._copy))

    @exit_on_bad_input()
    def _save(self, state: dict[str, Any], filename: str, **_: Any) -> None:
        """The last checkpoint comes first, since a restart can then make up for the others."""
        state["cfg"] = {name: _plain(section) for name, section in state["cfg"].items()}
        state["extra_state"]["run_id"] = self.run_id
        state["extra_state"][origin.KEY] = self.origin
        state["extra_state"]["early_stopping"] = dict(lifetime.early_stopping())
        path = Path(filename)
        if self.settings.no_last_checkpoints or not self._names.fullmatch(path.name):
            write_state(path, state)
        else:
            write_state(self.last, state)
            self._copy(self.last, path)
            if not _NUMBERED.match(path.name):
                self._keep_by_update(state)

    def _keep_by_update(self, state: dict[str, Any]) -> None:
        """fairseq keeps no checkpoint of an interval that ends with an epoch, as all may."""
        updates = state["optimizer_history"][-1]["num_updates"]
        interval = self.settings.save_interval_updates
        kept = self.settings.keep_interval_updates
        if interval <= 0 or kept <= 0 or updates % interval:
            return
        epoch = state["extra_state"]["train_iterator"]["epoch"] - 1  # it names the next one
        self._copy(self.last, self.path / f"checkpoint_{epoch}_{updates}{self.suffix}.pt")
        pattern = rf"checkpoint_\d+_(\d+){re.escape(self.suffix)}\.pt"
        newest_first = checkpoint_utils.checkpoint_paths(str(self.path), pattern, keep_match=True)
        every = self.settings.keep_interval_updates_pattern
        for old in [path for path, update in newest_first if every < 1 or update % every][kept:]:
            Path(old).unlink()

    @exit_on_bad_input()
    def _copy(self, source: Path | str, target: Path | str, **_: Any) -> bool:
        if Path(target) != self.last:
            copy_whole(Path(source), Path(target))
        return True


def copy_whole(source: Path, target: Path) -> None:
    with staged(target) as draft:
        shutil.copyfile(source, draft)


def _plain(section: Any) -> Any:
    """fairseq's older optimisers keep a Namespace, which would make a checkpoint unsafe to load."""
    if not isinstance(section, Namespace):
        return section
    simple = (str, int, float, list, type(None))
    return {name: value for name, value in vars(section).items() if isinstance(value, simple)}
