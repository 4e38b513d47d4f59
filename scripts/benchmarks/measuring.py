"""Timing commands and functions, each side in a process of its own, taking turns."""

import contextlib
import multiprocessing
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import psutil


@dataclass
class Sample:
    seconds: float = 0.0
    megabytes: float = 0.0  # the peak of private memory; mapped files do not count
    lines: list[tuple[float, str]] = field(
        default_factory=list
    )  # a command's output, and when each line came


@contextlib.contextmanager
def _watching(process_id: int) -> Iterator[Sample]:
    sample, done = Sample(), threading.Event()

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(process_id)
            while True:
                memory = process.memory_info()
                sample.megabytes = max(
                    sample.megabytes, (memory.rss - getattr(memory, "shared", 0)) / 2**20
                )
                if done.wait(0.02):
                    return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sample
    finally:
        done.set()
        watcher.join()


def command(*words: Any) -> Sample:
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    with _watching(process.pid) as sample, process:
        sample.lines = [(time.perf_counter(), line) for line in process.stdout]
    sample.seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"{words[0]} failed:\n" + "".join(line for _, line in sample.lines[-20:]))
    return sample


class Worker(ProcessPoolExecutor):
    """Runs functions that time themselves, and return seconds."""

    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"))
        self._id = self.submit(_own_id).result()

    def measure(self, function: Callable[..., float], *args: Any) -> Sample:
        with _watching(self._id) as sample:
            sample.seconds = self.submit(function, *args).result()
        return sample


def _own_id() -> int:
    return psutil.Process().pid


def timed(function: Callable[[], Any], warm: bool = True) -> float:
    """Seconds a call, once warm. Short calls are repeated for a third of a second."""
    if warm:
        function()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < 0.3:
        function()
        calls += 1
    return (time.perf_counter() - started) / calls


def compare(
    name: str, repeats: int, *sides: Callable[[], Sample], note: str = ""
) -> dict[str, Any]:
    """The first side is ours, and the second, if any, the baseline."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    result: dict[str, Any] = {"case": name, "note": note}
    for label, samples in zip(("ours", "baseline"), zip(*rounds)):
        result[label] = {
            **_spread([s.seconds for s in samples]),
            "megabytes": max(s.megabytes for s in samples),
        }
    if len(sides) > 1:
        result["ratio"] = _spread([theirs.seconds / ours.seconds for ours, theirs in rounds])
    return result


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "least": min(values), "most": max(values)}
