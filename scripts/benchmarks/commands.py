"""Each `slt` command as a whole, with its start-up, on a small input and on a large one."""

import shutil
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import Results, Sample, command, compare
from benchmarks.workloads import DISTINCT, Workloads
from slt_fairseq.data.prepared import PreparedFolder

_COUNTS = (DISTINCT, 20 * DISTINCT)  # clips
_FRAME_MS = 40
_REST = 25  # frames after each clip of an uncut recording

Case = tuple[str, list[Any]]


def commands(work: Workloads, args: Namespace) -> Results:
    """The baseline is the same command on twenty times the clips, so the ratio is the growth."""
    out = work.folder / "output"

    def fresh(*words: Any) -> Sample:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        shutil.copy(_model(work, live=False), out / "copy.pt")  # for commands that change it
        return command(*words)

    for (name, small), (_, large) in zip(*(_sized_cases(work, count, out) for count in _COUNTS)):
        title = f"slt {name}, {_COUNTS[0]} against {_COUNTS[1]} clips"
        yield compare(title, args.repeats, partial(fresh, *small), partial(fresh, *large))
    for name, words in _other_cases(work, args, out):
        yield compare(f"slt {name}", args.repeats, partial(fresh, *words))
    yield compare("slt serve, until it listens", args.repeats, partial(_serve, work))


def _sized_cases(work: Workloads, count: int, out: Path) -> Iterator[Case]:
    data = _corpus(work, count)
    offline = _model(work, live=False)
    live = _model(work, live=True)
    recording, cues = _recording(work, count)
    words = recording.with_suffix(".json")
    if not words.exists():
        command("slt translate", live, recording, "--live --endless --out", words)
    text = recording.with_suffix(".txt")
    text.write_text("\n".join(PreparedFolder(data).split("dev").texts))
    clips = [work.clip(45 + number * 8 % 21, number) for number in range(DISTINCT)]
    prepared = ["--prepared", data]

    yield "prepare", _prepare_command(work, count, out / "data")
    yield "train, 20 updates", ["slt train", data, "optimization.max_update=20 --out", out / "new"]
    yield "translate", ["slt translate", offline, *clips * (count // DISTINCT)]
    yield "translate --live, uncut", ["slt translate", live, recording, "--live --endless"]
    yield "evaluate --blind", ["slt evaluate", offline, data, "--blind"]
    yield "evaluate --live", ["slt evaluate", live, data, "--live"]
    yield "score, two systems", ["slt score --hyp", text, text, "--ref", text]
    yield "score-stream", ["slt score-stream --hyp", words, "--ref", cues]
    yield "tune", ["slt tune", out / "copy.pt", *prepared]
    yield "curve", ["slt curve", live, *prepared, "--split dev --out", out / "curve"]
    yield "analyze", ["slt analyze", offline, *prepared, "--split dev --out", out / "report"]
    yield "endless", ["slt endless", out / "copy.pt", *prepared]
    yield "info", ["slt info", data]


def _other_cases(work: Workloads, args: Namespace, out: Path) -> Iterator[Case]:
    """Those that take no corpus."""
    yield "average", ["slt average", _model(work, live=False).parent, "--out", out / "mean.pt"]
    for size in ("small", "paper"):
        model = work.trained("ours", size)
        yield f"info, {size} model", ["slt info", model]
        yield f"export, {size} model", ["slt export", model, "--out", out / "shared.pt"]
    if args.videos:
        yield "draw", ["slt draw", args.videos[0], "--out", out / "drawn.mp4"]
    if args.signjoey:
        flags = [f"--frame-ms {_FRAME_MS} --out", out / "imported.pt"]
        yield "import signjoey", ["slt import signjoey", args.signjoey, *flags]


def _prepare_command(work: Workloads, count: int, out: Path) -> list[Any]:
    table = work.table(count, repeating=True)
    flags = f"--frame-ms {_FRAME_MS} --teacher none --allow-leaks --out"
    return ["slt prepare table --train", table, "--dev", table, flags, out]


def _corpus(work: Workloads, count: int) -> Path:
    out = work.folder / f"repeating-{count}"
    if not out.exists():
        command(*_prepare_command(work, count, out))
    return out


def _model(work: Workloads, live: bool) -> Path:
    """The default model, after enough updates to write sentences of the right length."""
    folder = work.folder / ("default-live" if live else "default")
    if not (folder / "model.pt").exists():
        flags = "optimization.max_update=150 --live" if live else "optimization.max_update=150"
        command("slt train", _corpus(work, DISTINCT), flags, "--out", folder)
    return folder / "model.pt"


def _recording(work: Workloads, count: int) -> tuple[Path, Path]:
    """The corpus's clips joined by rests, and a table of their times and texts."""
    split = PreparedFolder(_corpus(work, count)).split("dev")
    parts = []
    rows = ["start\tend\ttext"]
    start = 0
    for index, text in enumerate(split.texts):
        clip = split.frames(index)
        end = start + len(clip)
        rows.append(f"{start * _FRAME_MS / 1000:.2f}\t{end * _FRAME_MS / 1000:.2f}\t{text}")
        parts += [clip, clip[-1:].repeat(_REST, 0)]
        start = end + _REST
    recording = work.folder / f"uncut-{count}.npy"
    np.save(recording, np.concatenate(parts))
    cues = recording.with_suffix(".tsv")
    cues.write_text("\n".join(rows))
    return recording, cues


def _serve(work: Workloads) -> Sample:
    words = ["slt", "serve", str(_model(work, live=True)), "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        next(line for line in server.stdout if "http://" in line)
        seconds = time.perf_counter() - started
        server.terminate()
    return Sample(seconds)
