"""Making pieces on several cores. Threads do, since decoders and networks run outside Python."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tqdm import tqdm

from slt_fairseq.features.extractors import FeatureExtractor
from slt_fairseq.features.options import usable_cores
from slt_fairseq.features.pieces import PIECE, StoredRecording

_LONGEST_RUN = 6  # pieces for one worker; each run starts with a seek


class Workers:
    """`working` makes these. The progress bar counts recordings, and shares of them."""

    def __init__(self, jobs: int, pool: ThreadPoolExecutor, bar: tqdm) -> None:
        self.jobs = jobs
        self._pool = pool
        self._bar = bar
        self._ending = threading.Event()

    def make(self, recording: StoredRecording, pieces: Sequence[int]) -> list[Future[None]]:
        """Start on one recording's pieces."""
        if not pieces:
            self.skip()
            return []
        longest = len(pieces)
        if self.jobs > 1:
            longest = min(_LONGEST_RUN, max(1, len(pieces) // self.jobs))
        runs = _runs(pieces, longest)
        return [self._pool.submit(self._make, recording, run, 1 / len(pieces)) for run in runs]

    def call(self, work: Callable[[], object]) -> list[Future[None]]:
        """Start on a recording that is read in one go."""

        def run() -> None:
            work()
            self._advance(1)

        return [self._pool.submit(run)]

    def skip(self) -> None:
        """A recording that needs no work must not count towards the time left."""
        with self._bar.get_lock():
            self._bar.total -= 1

    def end(self) -> None:
        self._ending.set()
        self._pool.shutdown(cancel_futures=True)

    def _make(self, recording: StoredRecording, run: range, share_of_a_piece: float) -> None:
        lacking = len(run) * PIECE
        for _ in recording.make(run):
            if self._ending.is_set():
                return
            lacking -= 1
            self._advance(share_of_a_piece / PIECE)
        self._advance(share_of_a_piece * lacking / PIECE)

    def _advance(self, recordings: float) -> None:
        with self._bar.get_lock():
            self._bar.update(min(recordings, self._bar.total - self._bar.n))


@contextmanager
def working(extractor: FeatureExtractor, jobs: int | None, recordings: int) -> Iterator[Workers]:
    jobs = jobs or usable_cores()
    with ExitStack() as stack:
        if jobs > 1:
            stack.enter_context(extractor.sharing_cores())
        interval = 1 if sys.stderr.isatty() else 30
        bar = tqdm(
            total=recordings,
            bar_format="extracting: {n:.1f} of {total} recordings |{bar}| {remaining} left",
            smoothing=0.02,
            miniters=0,
            mininterval=interval,
            delay=interval,
            leave=False,
        )
        stack.enter_context(bar)
        workers = Workers(jobs, ThreadPoolExecutor(jobs), bar)
        stack.callback(workers.end)
        yield workers


def largest_first(recording: Path) -> int:
    """A key to sort by, so that no core is left with a long recording when the others are done."""
    return -recording.stat().st_size if os.path.exists(recording) else 0


def _runs(pieces: Sequence[int], longest: int) -> list[range]:
    runs: list[range] = []
    for piece in pieces:
        if runs and runs[-1].stop == piece and len(runs[-1]) < longest:
            runs[-1] = range(runs[-1].start, piece + 1)
        else:
            runs.append(range(piece, piece + 1))
    return runs
