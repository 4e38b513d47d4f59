"""A session on /file: the server decodes a video that stays with the client.

It asks for the bytes as the decoder needs them, and runs the path of `slt translate`. So the text
depends on neither the browser's decoder nor anyone's speed, and nothing is written to disk.
"""

import asyncio
import io
from functools import lru_cache, partial
from typing import Any, BinaryIO, cast

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.sources import OpenVideo
from slt_fairseq.inference.inputs import Input
from slt_fairseq.inference.pipeline import Progress
from slt_fairseq.serve import answers
from slt_fairseq.serve.answers import Message
from slt_fairseq.serve.link import Link, parsed
from slt_fairseq.serve.model import ServedModel

_BLOCK_BYTES = 2**18
_BLOCKS_KEPT = 8  # a container's index, sound and pictures are read from different places
_LONGEST_NAME = 255
_ADVICE = "Choose another video, or save this one again as MP4."


async def converse(link: Link, model: ServedModel) -> None:
    reader = model.translator.reader
    model.require_video()
    await link.send(model.greeting())
    name, size = _announced_file(await link.receive())
    with RemoteFile(link, size) as file:
        video = OpenVideo(cast(BinaryIO, file), name)
        try:
            length = await link.work(reader.length, video)
        except InputError as error:
            file.raise_failure()
            await link.send(answers.error(error, _ADVICE))
            return
        model.require_room_for(length)
        reporter = _Reporter(model, link.wants_draft)
        chunks = partial(reader.chunks, video, notices=reporter.notices)
        steps = model.follow(Input(name, lambda: length, chunks))
        while True:
            answer = await link.work(lambda: reporter.answer(next(steps)))
            file.raise_failure()
            await link.send(answer)
            if answer["type"] != "words":
                return


def _announced_file(message: str | bytes) -> tuple[str, int]:
    fields = parsed(message)
    name = fields.get("name")
    size = fields.get("size")
    is_size = isinstance(size, int) and 0 <= size < 2**53
    if fields.get("type") != "file" or not isinstance(name, str) or not is_size:
        raise InputError('the first message is {"type": "file", "name": NAME, "size": BYTES}.')
    return name[:_LONGEST_NAME], fields["size"]


class _Reporter:
    """Turns each step of a growing translation into an answer with what is new."""

    def __init__(self, model: ServedModel, wants_draft: bool) -> None:
        self._points = model.translator.spec.corpus.features.points
        self._wants_draft = wants_draft
        self.notices: set[str] = set()  # about the pictures, such as a second person
        self._words = 0
        self._sentences = 0

    def answer(self, step: Progress) -> Message:
        result = step.translation
        if result.error:
            return answers.error(result.error, _ADVICE)
        words = result.words[self._words :]
        sentences = result.sentences[self._sentences :]
        self._words += len(words)
        self._sentences += len(sentences)
        answer = answers.progress(words, sentences, result.duration_ms, step.is_done)
        if self._wants_draft:
            answer["draft"] = step.stream.draft if step.stream else []
        if result.notice:
            self.notices.add(result.notice)
        if step.is_done and self.notices:
            answer["notice"] = answers.as_sentences(self.notices)
        return answer | answers.sighting(step.frames, self._points)


class RemoteFile(io.RawIOBase):
    """A seekable file whose bytes the client sends on request. Read it from the link's thread."""

    def __init__(self, link: Link, size: int) -> None:
        self._link = link
        self._loop = asyncio.get_running_loop()
        self._size = size
        self._position = 0
        self._block_bytes = min(_BLOCK_BYTES, link.limits.message_bytes)
        self._block = lru_cache(_BLOCKS_KEPT)(self._fetch_block)
        self._failure: BaseException | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(origins[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        """A failure reads as the end of the file, since FFmpeg cannot pass an exception on."""
        if self._position >= self._size or self._failure or self.closed:
            return 0
        number, offset = divmod(self._position, self._block_bytes)
        try:
            data = self._block(number)[offset : offset + len(buffer)]
        except Exception as failure:
            self._failure = failure
            return 0
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def raise_failure(self) -> None:
        """Call this before trusting anything that was decoded."""
        if self._failure:
            raise self._failure

    def _fetch_block(self, number: int) -> bytes:
        offset = number * self._block_bytes
        length = min(self._block_bytes, self._size - offset)
        return asyncio.run_coroutine_threadsafe(self._ask(offset, length), self._loop).result()

    async def _ask(self, offset: int, length: int) -> bytes:
        await self._link.send({"type": "read", "offset": offset, "length": length})
        data = await self._link.receive()
        if not isinstance(data, bytes) or len(data) != length:
            raise InputError(f"the answer to a read must be a binary message of {length} bytes.")
        return data
