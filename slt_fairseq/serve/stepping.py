"""One thread runs the model for all live sessions, so that those that are ready share a step."""

import asyncio
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from slt_fairseq.inference.results import Word
from slt_fairseq.inference.stream import Stream, advance_streams, draft_streams


@dataclass
class _Request:
    stream: Stream
    frames: np.ndarray
    is_last: bool
    wants_draft: bool
    answer: "Future[tuple[list[Word], list[str]]]" = field(default_factory=Future)


class Stepper:
    """Nobody waits for company: a step takes whatever arrived during the step before."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[_Request] = deque()

    async def advance(
        self, stream: Stream, frames: np.ndarray, is_last: bool, wants_draft: bool
    ) -> tuple[list[Word], list[str]]:
        """Push (frames, width), which are checked already. Returns the new words and the draft."""
        request = _Request(stream, frames, is_last, wants_draft)
        self._waiting.append(request)
        self._thread.submit(self._step)
        return await asyncio.wrap_future(request.answer)

    def _step(self) -> None:
        requests = []
        while self._waiting:
            request = self._waiting.popleft()
            if request.answer.set_running_or_notify_cancel():
                requests.append(request)
        if not requests:
            return
        try:
            _answer(requests)
        except Exception as error:  # it reaches each session, which would otherwise wait for ever
            for request in requests:
                if not request.answer.done():
                    request.answer.set_exception(error)


def _answer(requests: list[_Request]) -> None:
    for request in requests:
        request.stream.queue(request.frames)
        if request.is_last:
            request.stream.close()
    streams = [request.stream for request in requests]
    new_words = advance_streams(streams)
    drafting = [request.stream for request in requests if request.wants_draft]
    drafts = dict(zip(drafting, draft_streams(drafting)))
    for request, words in zip(requests, new_words):
        request.answer.set_result((words, drafts.get(request.stream, [])))
