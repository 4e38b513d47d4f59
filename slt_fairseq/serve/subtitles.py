"""A session on /subtitles: the page's transcript, written as `slt translate` writes subtitles."""

from slt_fairseq.common.errors import InputError
from slt_fairseq.decoding.beam import Hypothesis
from slt_fairseq.inference.formats import render
from slt_fairseq.inference.results import Alternative, Sentence, Translation
from slt_fairseq.serve.answers import Message
from slt_fairseq.serve.link import Link, parsed
from slt_fairseq.serve.model import ServedModel

_FORMATS = ("srt", "vtt")
_MOST_BYTES = 2**22  # of all messages: more than a day of signing
_LONGEST_SENTENCE = 10_000  # characters
_LATEST_MS = 10**10


async def converse(link: Link, model: ServedModel) -> None:
    await link.send(model.greeting())
    translation = Translation("captions", separator="" if model.unspaced else " ")
    received = 0
    while True:
        message = await link.receive()
        received += len(message)
        if received > _MOST_BYTES:
            raise InputError(f"the transcript is past the limit of {_MOST_BYTES // 2**20} MiB.")
        fields = parsed(message)
        if fields.get("type") != "sentence":
            break
        translation.sentences.append(_sentence(fields))
    if fields.get("type") != "finish" or fields.get("format") not in _FORMATS:
        raise InputError('send sentences, then {"type": "finish", "format": "srt" or "vtt"}.')
    text = await link.work(render, [translation], fields["format"])
    await link.send({"type": "done", "text": text})


def _sentence(fields: Message) -> Sentence:
    text = fields.get("text")
    times = [fields.get("start_ms"), fields.get("end_ms")]
    if not isinstance(text, str) or len(text) > _LONGEST_SENTENCE:
        raise InputError(f"a sentence needs a text, of at most {_LONGEST_SENTENCE:,} characters.")
    if not all(isinstance(time, int | float) and 0 <= time < _LATEST_MS for time in times):
        raise InputError("a sentence needs a start_ms and an end_ms, which are numbers from 0.")
    only_reading = Alternative(" ".join(text.split()), Hypothesis([], [], 0.0))
    return Sentence(fields["start_ms"], fields["end_ms"], [only_reading])
