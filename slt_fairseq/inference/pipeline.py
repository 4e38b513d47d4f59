"""The one path from any input to timed words.

Inputs are taken a group at a time. Those that are one sentence and need no policy are searched in
batches. The others become streams, which share their steps. A stream whose frames are not all at
hand, such as a video or a long recording, is read chunk by chunk and is never held whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.data.batching import by_length
from slt_fairseq.decoding.offline import search_batch
from slt_fairseq.inference.inputs import Input
from slt_fairseq.inference.plan import Plan
from slt_fairseq.inference.results import Translation
from slt_fairseq.inference.signer import FirstSigning
from slt_fairseq.inference.stream import Stream, advance_streams

# A group ends at either limit. They bound memory, and how long the first result takes.
_GROUP_CLIPS = 256
_GROUP_VALUES = 2**24


class Progress(NamedTuple):
    """A result so far. It is one object from step to step, whose words grow."""

    translation: Translation
    is_done: bool
    stream: Stream | None = None  # until it is done
    frames: np.ndarray | None = None  # (frames, width), read since the step before


@dataclass
class _Job:
    result: Translation
    held: np.ndarray | None = None  # all its frames, or a stream's first chunk
    stream: Stream | None = None
    unread: Iterator[np.ndarray] | None = None  # the chunks after the first, if there are any


@dataclass(frozen=True)
class Pipeline:
    plan: Plan
    new_stream: Callable[[bool], Stream]  # takes whether to split into sentences
    endless: bool | None = None  # whether to split; None decides by each input's length
    always_streams: bool = False  # for a caller that wants to see each chunk

    def run(self, inputs: Iterable[Input]) -> Iterator[Progress]:
        """Each input's progress, in order. A bad input gets an `error` and stops no other."""
        for group in self._groups(inputs):
            self._search_whole([job for job in group if job.stream is None])
            self._advance([job for job in group if job.stream is not None])
            for job in group:
                if job.unread is not None:
                    yield from self._read_on(job, job.unread)
                yield Progress(job.result, is_done=True)

    def _groups(self, inputs: Iterable[Input]) -> Iterator[list[_Job]]:
        """A job with unread chunks ends its group, so that only one recording is ever open."""
        group: list[_Job] = []
        values = 0
        for source in inputs:
            job = self._open(source)
            group.append(job)
            values += 0 if job.held is None else job.held.size
            if job.unread is not None or len(group) == _GROUP_CLIPS or values >= _GROUP_VALUES:
                yield group
                group = []
                values = 0
        yield group

    def _open(self, source: Input) -> _Job:
        """Choose between batch and stream."""
        result = Translation(source.name, source.path, self.plan.wording.separator)
        result.notice = source.notice
        result.streamed = self.plan.policy is not None
        job = _Job(result)
        with _noting_failure(job):
            length = source.length()
            if not length and source.notice:  # which says why there is nothing to translate
                return job
            splits = self.plan.spec.should_split(length, self.endless)
            chunks = iter(source.chunks())
            first = next(chunks, None)
            if first is None:
                raise InputError("the clip has no frames.")
            if splits or result.streamed or self.always_streams:
                self._start_stream(job, first, chunks, splits, length)
            else:
                self._read_whole(job, first, chunks)
        return job

    def _read_whole(self, job: _Job, first: np.ndarray, rest: Iterator[np.ndarray]) -> None:
        spec = self.plan.spec
        chunks = [first]
        count = len(first)
        for chunk in rest:
            chunks.append(chunk)
            count += len(chunk)
            spec.require_one_sentence(count, any_length=True)  # a file can understate its length
        job.held = np.concatenate(chunks) if len(chunks) > 1 else first
        job.result.duration_ms = spec.corpus.features.time_ms(count)
        signing = FirstSigning(spec.corpus.features)
        signing.push(job.held)
        signing.close()
        if signing.after is None:
            _add_notice(job.result, signing.notice())
            job.held = None

    def _start_stream(
        self, job: _Job, first: np.ndarray, rest: Iterator[np.ndarray], splits: bool, length: int
    ) -> None:
        job.held = first
        job.stream = self.new_stream(splits)
        job.stream.on_sentence = job.result.sentences.append
        job.stream.queue(first)
        if len(first) < length or self.always_streams:
            job.unread = rest
            return
        for chunk in rest:
            job.stream.queue(chunk)
        job.stream.close()

    def _search_whole(self, jobs: Sequence[_Job]) -> None:
        plan = self.plan
        waiting = [(job.result, job.held) for job in jobs if job.held is not None]
        for batch in by_length([len(clip) for _, clip in waiting]):
            results, clips = zip(*(waiting[index] for index in batch))
            searched = search_batch(plan.networks, clips, plan.search, plan.masks)
            for result, clip, found in zip(results, clips, searched):
                signed = range(len(clip))
                result.words = plan.wording.final_words(found[0], signed, len(clip))
                result.sentences = [plan.wording.sentence(found, signed)]

    def _advance(self, jobs: Sequence[_Job]) -> None:
        streams = [job.stream for job in jobs if job.stream is not None]
        for job, stream, words in zip(jobs, streams, advance_streams(streams)):
            job.result.words += words
            job.result.duration_ms = self.plan.spec.corpus.features.time_ms(stream.frames)
            if stream.finished and not job.result.sentences:
                _add_notice(job.result, stream.notice or "no sentence was found in it.")

    def _read_on(self, job: _Job, chunks: Iterator[np.ndarray]) -> Iterator[Progress]:
        stream = job.stream
        assert stream is not None
        yield Progress(job.result, False, stream, job.held)
        with _noting_failure(job):
            for chunk in chunks:
                stream.queue(chunk)
                self._advance([job])
                yield Progress(job.result, False, stream, chunk)
            stream.close()
            self._advance([job])


def _add_notice(result: Translation, notice: str | None) -> None:
    result.notice = " ".join(filter(None, [result.notice, notice]))


@contextmanager
def _noting_failure(job: _Job) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        result = job.result
        is_named = str(error).startswith(result.name)
        result.error = str(error) if is_named else f"{result.name}: {error}"
        result.words = []
        result.sentences = []
        job.held = None
        job.stream = None
