"""The corpora and models that are timed. Each is made once, in the work folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import command

HERE = Path(__file__).resolve().parent
WORDS, WIDTH, DISTINCT = 2900, 1024, 32
SHAPES = {
    "paper": (512, 2048, 8, 0.5),
    "small": (192, 768, 4, 0.15),
}  # width, feed-forward, heads, dropout
PLUGINS = {
    "ours": ["--user-dir", HERE.parent.parent / "slt_fairseq", "--task", "sign_to_text"],
    "stock": ["--user-dir", HERE / "stock_s2t", "--task", "stock_s2t"],
}


class Workloads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def clip(self, frames: int, seed: int = 0) -> Path:
        path = self.folder / f"clip-{frames}-{seed}.npy"
        if not path.exists():
            np.save(
                path,
                np.random.default_rng([frames, seed]).normal(size=(frames, WIDTH)).astype("f4"),
            )
        return path

    def table(self, count: int, repeating: bool = False) -> Path:
        """Clips of 45 to 65 frames with 12 to 18 words. They use the whole vocabulary, or repeat the first 32."""
        path, rows, used = self.folder / f"table-{count}-{repeating}.tsv", ["id\tfeatures\ttext"], 0
        for row in range(count):
            number = row % DISTINCT if repeating else row
            used = 0 if number == 0 else used
            words = [f"w{word % WORDS}" for word in range(used, used + 12 + number % 7)]
            rows.append(
                f"{row}\t{self.clip(45 + number * 8 % 21, number % DISTINCT).name}\t{' '.join(words)}\tA B C D"
            )
            used += len(words)
        path.write_text("\n".join([rows[0] + "\tgloss", *rows[1:]]))
        return path

    def prepare_command(self, train_clips: int, out: Path) -> list[Any]:
        tables = [
            "--train",
            self.table(train_clips),
            "--dev",
            self.table(DISTINCT, True),
            "--test",
            self.table(256, True),
        ]
        return [
            "slt",
            "prepare",
            "table",
            *tables,
            "--frame-ms",
            40,
            "--teacher",
            "none",
            "--out",
            out,
            "--overwrite",
            "--allow-leaks",
        ]

    def corpus(self, train_clips: int = 640) -> Path:
        """dev is the 32 clips that the decoding models know by heart, and test is those eight times over."""
        out = self.folder / f"corpus-{train_clips}"
        if not out.exists():
            command(*self.prepare_command(train_clips, out))
        if not (
            out / "teacher"
        ).exists():  # knowledge transfer costs the same whatever the embeddings hold
            (out / "teacher").mkdir()
            for split, count in (("train", train_clips), ("dev", DISTINCT), ("test", 256)):
                np.save(
                    out / "teacher" / f"{split}.npy",
                    np.random.default_rng(0).normal(size=(count, 512)).astype("f4"),
                )
        return out

    def train_command(
        self, side: str, size: str, corpus: Path, dropout: float | None = None
    ) -> list[Any]:
        width, ffn, heads, usual = SHAPES[size]
        dropout = usual if dropout is None else dropout
        if side == "ours":
            model = [
                "--arch",
                "gaslt" if size == "paper" else "gaslt_small",
                "--criterion",
                "label_smoothed_kt",
            ]
            model += ["--optimizer", "adam_l2", "--embed-dropout", min(dropout, 0.1)]
        else:
            model = [
                "--arch",
                "stock_s2t",
                "--criterion",
                "label_smoothed_cross_entropy",
                "--optimizer",
                "adam",
            ]
            model += [
                "--no-scale-embedding",
                "--num-workers",
                0,
                *(["--fp16"] if has_gpu() else []),
            ]
            for part in ("--encoder", "--decoder"):
                model += [
                    f"{part}-embed-dim",
                    width,
                    f"{part}-ffn-embed-dim",
                    ffn,
                    f"{part}-attention-heads",
                    heads,
                ]
                model += [f"{part}-layers", 2]
        shared = [
            "--dropout",
            dropout,
            "--label-smoothing",
            0.1,
            "--lr",
            5e-4,
            "--weight-decay",
            0,
            "--batch-size",
            32,
        ]
        logging = [
            "--disable-validation",
            "--log-interval",
            1,
            "--log-format",
            "json",
            "--distributed-world-size",
            1,
        ]
        return ["fairseq-train", corpus, *PLUGINS[side], *model, *shared, *logging]

    def trained(self, side: str, size: str) -> Path:
        """A model that has learned the dev clips, so that both sides write the same text."""
        out = self.folder / f"{side}-{size}"
        if not (out / "checkpoint_last.pt").exists():
            count, rate = (70, 5e-4) if size == "paper" else (100, 2e-3)
            flags = [
                "--train-subset",
                "dev",
                "--max-update",
                count,
                "--lr",
                rate,
                "--save-interval",
                1000,
            ]
            command(
                *self.train_command(side, size, self.corpus(), 0.0),
                *flags,
                "--no-save-optimizer-state",
                "--save-dir",
                out,
            )
        return out / "checkpoint_last.pt"

    def simulslt(self, words: int) -> Path:
        """An untrained SimulSLT of the paper's size, set to close a segment every 15 frames and to write `words`."""
        from slt_fairseq.checkpoint.reading import Checkpoint
        from slt_fairseq.text.symbols import EOS

        out = self.folder / "simulslt"
        if not (out / "checkpoint_last.pt").exists():
            model = [
                "--arch",
                "simulslt",
                "--criterion",
                "ctc_distillation",
                "--waitk",
                3,
                "--optimizer",
                "adam_l2",
            ]
            brief = [
                "--batch-size",
                2,
                "--max-update",
                1,
                "--lr",
                1e-6,
                "--disable-validation",
                "--no-save-optimizer-state",
            ]
            command(
                "fairseq-train", self.corpus(), *PLUGINS["ours"], *model, *brief, "--save-dir", out
            )
        if not (path := out / f"{words}-words.pt").exists():
            saved = Checkpoint(out / "checkpoint_last.pt")
            weights, spec = saved.weights(), saved.spec
            weights["boundaries.weight.weight"].zero_()
            weights["boundaries.weight.bias"].fill_(-np.log(14))
            weights["decoder.output.weight"][EOS] = 0
            saved.save(
                path, replace(spec, corpus=replace(spec.corpus, longest_text=(words - 10) // 2))
            )
        return path

    def video(self) -> Path:
        """Four seconds of 720p at 25 frames a second."""
        import av

        if not (path := self.folder / "video.mp4").exists():
            texture = (
                np.random.default_rng(0)
                .integers(0, 255, (90, 160, 3), np.uint8)
                .repeat(8, 0)
                .repeat(8, 1)
            )
            with av.open(str(path), "w") as container:
                stream = container.add_stream("libx264", rate=25, width=1280, height=720)
                for number in range(100):
                    container.mux(
                        stream.encode(
                            av.VideoFrame.from_ndarray(np.roll(texture, 3 * number, 1), "rgb24")
                        )
                    )
                container.mux(stream.encode())
        return path


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()
