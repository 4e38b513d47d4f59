"""Timing commands and functions, each side in a process of its own, taking turns."""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import psutil

Result = dict[str, Any]
Results = Iterator[Result]
_LEAST_SECONDS = 0.3


@dataclass
class Sample:
    seconds: float = 0.0
    megabytes: float = 0.0  # the peak of private memory; mapped files do not count
    lines: list[tuple[float, str]] = field(default_factory=list)  # the output, with when it came

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)


Timer = Callable[[], Sample]


def private_megabytes(process: psutil.Process) -> float:
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 2**20


@contextlib.contextmanager
def _watching(process_id: int) -> Iterator[Sample]:
    sample = Sample()
    done = threading.Event()

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(process_id)
            while True:
                sample.megabytes = max(sample.megabytes, private_megabytes(process))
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
    """Run a command. A string is split at its spaces, and a path or a number is one word."""
    arguments = []
    for word in words:
        arguments += word.split() if isinstance(word, str) else [str(word)]
    started = time.perf_counter()
    process = subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    with _watching(process.pid) as sample, process:
        sample.lines = [(time.perf_counter(), line) for line in process.stdout]
    sample.seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"{arguments[0]} failed:\n{sample.output[-3000:]}")
    return sample


class Worker(ProcessPoolExecutor):
    """A process that runs functions which time themselves, and return seconds."""

    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"))
        self._id = self.call(os.getpid)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return self.submit(function, *args).result()

    def timer(self, function: Callable[..., float], *args: Any) -> Timer:
        return partial(self._measure, function, *args)

    def _measure(self, function: Callable[..., float], *args: Any) -> Sample:
        with _watching(self._id) as sample:
            sample.seconds = self.call(function, *args)
        return sample


def timed(function: Callable[[], Any], warm: bool = True) -> float:
    """Seconds a call, once warm. Short calls are repeated."""
    if warm:
        function()
    started = time.perf_counter()
    calls = 0
    while not calls or time.perf_counter() - started < _LEAST_SECONDS:
        function()
        calls += 1
    return (time.perf_counter() - started) / calls


def compare(name: str, repeats: int, *sides: Timer, note: str = "") -> Result:
    """The first side is ours, and the second, if any, the baseline."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    result: Result = {"case": name, "note": note}
    for label, samples in zip(("ours", "baseline"), zip(*rounds)):
        result[label] = _spread([sample.seconds for sample in samples])
        result[label]["megabytes"] = max(sample.megabytes for sample in samples)
    if len(sides) > 1:
        result["ratio"] = _spread([theirs.seconds / ours.seconds for ours, theirs in rounds])
    return result


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "least": min(values), "most": max(values)}
