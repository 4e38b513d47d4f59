"""The corpora and models that are timed. Each is made once, in the work folder."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks.measuring import command
from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.text.symbols import EOS

HERE = Path(__file__).resolve().parent
WORDS = 2900
WIDTH = 1024
DISTINCT = 32  # clips in dev, which test repeats
TEST_CLIPS = 256
SIDES = ("ours", "stock")
PLUGINS = {
    "ours": ["--user-dir", HERE.parent.parent / "slt_fairseq", "--task sign_to_text"],
    "stock": ["--user-dir", HERE / "stock_s2t", "--task stock_s2t"],
}

load_translator = cache(Translator.load)


class Shape(NamedTuple):
    architecture: str
    width: int
    feed_forward: int
    heads: int
    dropout: float
    memorizing: str  # the flags with which it learns dev by heart


SHAPES = {
    "paper": Shape("gaslt", 512, 2048, 8, 0.5, "--max-update 70 --lr 5e-4"),
    "small": Shape("gaslt_small", 192, 768, 4, 0.15, "--max-update 100 --lr 2e-3"),
}


class Workloads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def clip(self, frames: int, seed: int = 0) -> Path:
        path = self.folder / f"clip-{frames}-{seed}.npy"
        if not path.exists():
            random = np.random.default_rng([frames, seed])
            np.save(path, random.normal(size=(frames, WIDTH)).astype(np.float32))
        return path

    def table(self, count: int, repeating: bool = False) -> Path:
        """Clips of 45 to 65 frames with 12 to 18 words.

        They use the whole vocabulary, or repeat the first DISTINCT rows.
        """
        rows = ["id\tfeatures\ttext\tgloss"]
        used = 0
        for row in range(count):
            number = row % DISTINCT if repeating else row
            if number == 0:
                used = 0
            length = 12 + number % 7
            text = " ".join(f"w{word % WORDS}" for word in range(used, used + length))
            used += length
            clip = self.clip(45 + number * 8 % 21, number % DISTINCT)
            rows.append(f"{row}\t{clip.name}\t{text}\tA B C D")
        path = self.folder / f"table-{count}-{repeating}.tsv"
        path.write_text("\n".join(rows))
        return path

    def prepare_command(self, train_clips: int, out: Path) -> list[Any]:
        return [
            *("slt prepare table --train", self.table(train_clips)),
            *("--dev", self.table(DISTINCT, repeating=True)),
            *("--test", self.table(TEST_CLIPS, repeating=True)),
            *("--frame-ms 40 --teacher none --allow-leaks --overwrite --out", out),
        ]

    def corpus(self, train_clips: int = 640) -> Path:
        out = self.folder / f"corpus-{train_clips}"
        if not out.exists():
            command(*self.prepare_command(train_clips, out))
            # Knowledge transfer costs the same whatever the embeddings hold.
            (out / "teacher").mkdir()
            for split, count in (("train", train_clips), ("dev", DISTINCT), ("test", TEST_CLIPS)):
                embeddings = np.random.default_rng(0).normal(size=(count, 512))
                np.save(out / "teacher" / f"{split}.npy", embeddings.astype(np.float32))
        return out

    def train_command(
        self, side: str, size: str, corpus: Path, dropout: float | None = None
    ) -> list[Any]:
        shape = SHAPES[size]
        if dropout is None:
            dropout = shape.dropout
        return [
            *("fairseq-train", corpus, *PLUGINS[side]),
            _our_flags(shape, dropout) if side == "ours" else _stock_flags(shape),
            f"--dropout {dropout} --label-smoothing 0.1 --lr 5e-4 --weight-decay 0 --batch-size 32",
            "--disable-validation --log-interval 1 --log-format json --distributed-world-size 1",
        ]

    def trained(self, side: str, size: str) -> Path:
        """A model that has learned the dev clips, so that both sides write the same text."""
        checkpoint = self.folder / f"{side}-{size}" / "checkpoint_last.pt"
        if not checkpoint.exists():
            command(
                *self.train_command(side, size, self.corpus(), dropout=0.0),
                SHAPES[size].memorizing,
                "--train-subset dev --save-interval 1000 --no-save-optimizer-state",
                *("--save-dir", checkpoint.parent),
            )
        return checkpoint

    def simulslt(self, words: int) -> Path:
        """An untrained SimulSLT that closes a segment every 15 frames, and writes `words`."""
        untrained = self.folder / "simulslt" / "checkpoint_last.pt"
        if not untrained.exists():
            command(
                *("fairseq-train", self.corpus(), *PLUGINS["ours"]),
                "--arch simulslt --criterion ctc_distillation --waitk 3 --optimizer adam_l2",
                "--batch-size 2 --max-update 1 --lr 1e-6 --disable-validation",
                *("--no-save-optimizer-state --save-dir", untrained.parent),
            )
        path = untrained.with_name(f"{words}-words.pt")
        if not path.exists():
            saved = Checkpoint(untrained)
            weights = saved.weights()
            weights["boundaries.weight.weight"].zero_()
            weights["boundaries.weight.bias"].fill_(-np.log(14))
            weights["decoder.output.weight"][EOS] = 0
            corpus = replace(saved.spec.corpus, longest_text=(words - 10) // 2)
            saved.save(path, replace(saved.spec, corpus=corpus))
        return path


def _our_flags(shape: Shape, dropout: float) -> str:
    return (
        f"--arch {shape.architecture} --criterion label_smoothed_kt --optimizer adam_l2 "
        f"--embed-dropout {min(dropout, 0.1)}"
    )


def _stock_flags(shape: Shape) -> str:
    flags = [
        "--arch stock_s2t --criterion label_smoothed_cross_entropy --optimizer adam",
        "--no-scale-embedding --num-workers 0",
    ]
    for part in ("--encoder", "--decoder"):
        flags.append(f"{part}-embed-dim {shape.width} {part}-ffn-embed-dim {shape.feed_forward}")
        flags.append(f"{part}-attention-heads {shape.heads} {part}-layers 2")
    if torch.cuda.is_available():
        flags.append("--fp16")
    return " ".join(flags)
