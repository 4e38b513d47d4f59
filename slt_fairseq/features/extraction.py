"""`extract`: a folder of features from recordings, on all cores, in a way that outlasts a kill."""

import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed
from slt_fairseq.features.corpus import CorpusReader, CorpusSettings
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors import FeatureExtractor, choose_extractor
from slt_fairseq.features.feature_file import FeatureFile
from slt_fairseq.features.origin import NOTE, find_note, write_note
from slt_fairseq.features.reader import ClipReader, reading
from slt_fairseq.features.remarks import Remarks
from slt_fairseq.features.sources import open_source
from slt_fairseq.features.workers import Workers, largest_first, working

Location = str | os.PathLike[str]
_MOST_UNDER_WAY = 128  # recordings, each of which holds a lock


@dataclass
class Extraction:
    """What `extract` did."""

    folder: Path
    made: list[Path] = field(default_factory=list)
    already_there: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # one for each recording that failed
    remarks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.folder}: {len(self.made)} extracted, "
            f"{len(self.already_there)} already there, {len(self.errors)} failed"
        )


def extract(
    files: Location | Iterable[Location],
    out: Location,
    *,
    root: Location | None = None,
    shard: tuple[int, int] | None = None,
    **options: Any,
) -> Extraction:
    """Write `out/NAME.npy` for each video, .pose file or folder of frames.

    `root` keeps the files' folders below that one. `shard=(i, n)` does only the i-th of n shares,
    so that n machines can fill one folder. `options` are the fields of `ExtractOptions`, which
    are the flags of `slt extract`. A bad recording is reported, and does not stop the others.
    """
    settings = CorpusSettings(**options)
    out = Path(out)
    if isinstance(files, str | os.PathLike):
        files = [files]
    sources = _sources_by_target([Path(file) for file in files], root, out)
    share = _share(sorted(sources, key=Path.resolve), shard)
    extractor = _choose(sources, settings)
    for folder in sorted({target.parent for target in share}):
        _note_in(folder, extractor.spec)
    reader = CorpusReader.extracting(extractor, settings)
    run = _Run(reader, Extraction(out))
    run.remarks.add("", extractor.notices)
    with ExitStack() as locks, working(extractor, settings.jobs, len(share)) as workers:
        locks.callback(run.release_all)
        for target in sorted(share, key=lambda target: largest_first(sources[target])):
            run.start(sources[target], target, workers)
            run.finish_until(min(4 * workers.jobs, _MOST_UNDER_WAY))
        run.finish_until(0)
    run.report.errors.sort()
    run.report.remarks = run.remarks.lines()
    return run.report


@dataclass
class _Job:
    file: FeatureFile
    lock: ExitStack
    work: list[Future[None]]


class _Run:
    """Starts the work on files, and finishes them in the same order."""

    def __init__(self, reader: ClipReader, report: Extraction) -> None:
        self.report = report
        self.remarks = Remarks()
        self._reader = reader
        self._jobs: deque[_Job] = deque()

    def start(self, source: Path, target: Path, workers: Workers) -> None:
        with ExitStack() as lock:
            try:
                lock.enter_context(claimed(target))
            except InputError:  # another command has it. Waiting with locks held could be for ever
                self.finish_until(0)
                lock.enter_context(claimed(target, wait=True))
            try:
                with reading(source):
                    file = FeatureFile(target, source, self._reader)
                    if not file.is_up_to_date():
                        work = file.start(workers)
                        self._jobs.append(_Job(file, lock.pop_all(), work))
                        return
                    file.tidy_up()
                self.report.already_there.append(target)
            except InputError as error:
                self.report.errors.append(str(error))
            workers.skip()

    def finish_until(self, left: int) -> None:
        while len(self._jobs) > left:
            job = self._jobs[0]
            wait(job.work)
            self._finish(job)
            self._jobs.popleft().lock.close()

    def release_all(self) -> None:
        for job in self._jobs:
            job.lock.close()

    def _finish(self, job: _Job) -> None:
        try:
            with reading(job.file.source):
                for work in job.work:
                    work.result()
                is_new = job.file.finish(self.remarks)
        except InputError as error:
            self.report.errors.append(str(error))
            return
        done = self.report.made if is_new else self.report.already_there
        done.append(job.file.path)


def _sources_by_target(sources: list[Path], root: Location | None, out: Path) -> dict[Path, Path]:
    if not sources:
        raise InputError("there are no recordings to extract.")
    by_target: dict[Path, Path] = {}
    for source in sources:
        has_own_name = source.name not in ("", "..")
        full = source.parent.resolve() / source.name if has_own_name else source.resolve()
        folder = out
        if root is not None:
            if not full.parent.is_relative_to(Path(root).resolve()):
                raise InputError(f"{source} is not below --root {root}.")
            folder = out / full.parent.relative_to(Path(root).resolve())
        name = full.name if source.is_dir() else full.stem
        target = folder / f"{name}.npy"
        earlier = by_target.setdefault(target, source)
        if earlier.resolve() != source.resolve():
            raise InputError(
                f"{earlier} and {source} would both become {target}. "
                "Use --root to keep their folders."
            )
    return by_target


def _share(targets: list[Path], shard: tuple[int, int] | None) -> list[Path]:
    """Shard 0 is shard n, so that job arrays may count from 0 or from 1."""
    number, shards = shard or (1, 1)
    if shards < 1 or not 0 <= number <= shards:
        raise InputError(
            f"--shard must be I/N with I from 1 to N, or from 0 to N - 1, not {number}/{shards}."
        )
    return targets[(number - 1) % shards :: shards]


def _choose(sources: dict[Path, Path], settings: CorpusSettings) -> FeatureExtractor:
    """By the first recording that can be read."""
    failures = []
    for target, path in sources.items():
        try:
            with reading(path):
                example = open_source(path, settings)
            return choose_extractor(example, settings, earlier=find_note(target.parent))
        except InputError as error:
            if not str(error).startswith(f"{path}: "):  # the settings are at fault, not this file
                raise
            failures.append(error)
    raise failures[0]


def _note_in(folder: Path, spec: ExtractorSpec) -> None:
    """Record how this folder's features are made, or check that they still are."""
    with claimed(folder / NOTE, wait=True):
        note = find_note(folder)
        if note is not None:
            note.require_same(spec, f"{folder / NOTE} records")
        elif any(folder.glob("*.npy")):
            raise InputError(
                f"{folder} holds features that `slt extract` did not make. Choose another --out."
            )
        if note != spec:
            write_note(folder, spec)
