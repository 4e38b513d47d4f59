"""One training, and the folder that keeps it."""

import hashlib
import json
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import run as run_process
from typing import Any

from omegaconf import OmegaConf

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text, write_lines
from slt_fairseq.data.prepared import TEACHER, PreparedFolder

# The training itself holds the lock: it may outlive a killed script, and several tables may
# want it at once.
_TRAIN = """
import sys, fairseq_cli.hydra_train
from slt_fairseq.common.files import claimed
with claimed(sys.argv[2], wait=True):
    fairseq_cli.hydra_train.cli_main()
"""


@dataclass(frozen=True)
class Run:
    settings: dict[str, Any]
    data: Path
    out: Path
    name: str  # for people: DATA/RECIPE,CHANGES/seedN
    teacher: "Run | None" = None

    @cached_property
    def digest(self) -> str:
        """Stands for all that decides the weights."""
        prepared = PreparedFolder(self.data)
        sentence_model = self.data / TEACHER / "model.txt"
        vectors = prepared.word_vectors()
        identity = [
            self.settings,
            prepared.description.to_plain(),
            sentence_model.read_text() if sentence_model.exists() else None,
            None if vectors is None else hashlib.sha256(vectors).hexdigest(),
            self.teacher.digest if self.teacher else None,
        ]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def folder(self) -> Path:
        """Tables share a run even where they describe it in different words."""
        existing = sorted(self.out.glob(f"*/*/seed*-{self.digest}"))
        return existing[0] if existing else self.out / f"{self.name}-{self.digest}"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint_best.pt"

    def train(self) -> None:
        if (self.folder / "trained").exists():
            return
        if self.teacher:
            self.teacher.train()
        print(f"training {self.folder}", file=sys.stderr)
        self._write_recipe()
        recipe = ["--config-dir", str(self.folder), "--config-name", "recipe"]
        log_path = self.folder / "train.log"
        with log_path.open("a") as log:
            done = run_process([sys.executable, "-c", _TRAIN, *recipe], stdout=log, stderr=log)
        if done.returncode:
            last_line = read_text(log_path).strip().splitlines()[-1]
            raise InputError(f"training failed: {last_line} (see {log_path})")
        (self.folder / "trained").touch()

    def _write_recipe(self) -> None:
        recipe = OmegaConf.create(self.settings)
        recipe.task.data = str(self.data)
        recipe.checkpoint.save_dir = str(self.folder)
        recipe.checkpoint.keep_interval_updates = 1  # a table has many runs, and averages none
        if self.teacher:
            recipe.criterion.teacher = str(self.teacher.checkpoint)
        write_lines(self.folder / "recipe.yaml", [OmegaConf.to_yaml(recipe)])
