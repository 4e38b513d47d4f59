"""The folder that `train` writes, and how far the training in it has come."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from slt_fairseq.checkpoint.averaging import CHECKPOINTS
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed, read_text, write_lines
from slt_fairseq.training.request import Request

Stage = Literal["new", "begun", "trained", "finished"]

_DIFFERENCES = {
    "corpus": "another corpus",
    "live": "another choice of --live",
    "start": "another --from",
    "minutes": "other --minutes",
    "recipe": "another --recipe",
    "changes": "other settings",
}


class ModelFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"--out {path} is a file. Name a folder, which then gets model.pt.")
        self.path = path
        self.model = path / "model.pt"
        self.recipe = path / "recipe.yaml"
        self.log = path / "train.log"
        self.checkpoints = path / CHECKPOINTS
        self.note = path / "training.json"

    def stage_of(self, request: Request, overwrite: bool) -> Stage:
        """Where `request` goes on from. Refuses to destroy other work unasked."""
        if not self.note.exists():
            self._refuse_foreign_files(overwrite)
            return "new"
        if overwrite:
            return "new"
        try:
            note = json.loads(read_text(self.note))
            earlier = dict(note["request"])
            stage: Stage = note["stage"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.note} is damaged. Pass --overwrite to start anew.") from None
        has_checkpoints = any(self.checkpoints.glob("checkpoint*.pt"))
        if stage != "finished" and not has_checkpoints:
            return "new"  # nothing is lost, so a mistyped setting can simply be corrected
        for name, value in asdict(request).items():
            if earlier.get(name) != value:
                raise InputError(
                    f"{self.path} holds a training with {_DIFFERENCES[name]} (see {self.note}). "
                    "Repeat that command to go on with it, choose another --out, "
                    "or pass --overwrite."
                )
        if stage == "finished" and not self.model.exists():
            return "trained" if has_checkpoints else "new"
        return stage

    def record(self, request: Request, stage: Stage) -> None:
        note = {"request": asdict(request), "stage": stage}
        write_lines(self.note, [json.dumps(note, indent=1)])

    def clear(self) -> None:
        """Remove an earlier training. Its model.pt stays until the new one is whole."""
        with claimed(self.checkpoints):
            if self.checkpoints.exists():
                shutil.rmtree(self.checkpoints)
        self.log.unlink(missing_ok=True)

    def _refuse_foreign_files(self, overwrite: bool) -> None:
        if self.checkpoints.exists():
            raise InputError(
                f"{self.checkpoints} is there already, and not from `slt train`. "
                "Choose another --out."
            )
        for path in (self.model, self.recipe, self.log):
            if path.exists() and not overwrite:
                raise InputError(
                    f"{path} already exists. Choose another --out, or pass --overwrite."
                )
