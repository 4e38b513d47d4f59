"""The formats in which translations are written: text, JSON, SRT, WebVTT and ELAN."""

import html
import json
import mimetypes
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from slt_fairseq.common.errors import require_extra
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.subtitles import Cue
from slt_fairseq.inference.cues import exact_cues, readable_cues
from slt_fairseq.inference.results import Gloss, Translation

ENDINGS = {"text": ".txt", "json": ".json", "srt": ".srt", "vtt": ".vtt", "eaf": ".eaf"}
TIMED = ("srt", "vtt", "eaf")  # a file of these holds one recording

_JOINER = "\u2060"  # invisible
_MARKUP = re.compile(r"<(?=/?[a-zA-Z][^>]*>)|\{(?=\\)|\\(?=[Nnh])")
_COLON_OF_A_TIME = re.compile(r"(?<=\d):(?=\d\d[.,]\d)")


def render(translations: Sequence[Translation], format: str) -> str:
    """The content of a file in this format."""
    if format == "text":
        return "".join(f"{translation.text}\n" for translation in translations)
    if format == "json":
        plain = [translation.to_plain() for translation in translations]
        return json.dumps(plain, ensure_ascii=False, indent=1) + "\n"
    [translation] = translations
    if format == "eaf":
        has_glosses = any(isinstance(word, Gloss) for word in translation.words)
        tier = "glosses" if has_glosses else "translation"
        return as_elan(exact_cues(translation), translation.path, tier)
    cues = readable_cues(translation.sentences, translation.separator)
    return as_srt(cues) if format == "srt" else as_vtt(cues)


def as_srt(cues: Sequence[Cue]) -> str:
    blocks = [
        f"{number}\n{_times(cue, ',')}\n{_inert(cue.text)}\n\n"
        for number, cue in enumerate(cues, 1)
    ]
    return "".join(blocks)


def as_vtt(cues: Sequence[Cue]) -> str:
    blocks = [f"{_times(cue, '.')}\n{_escaped(cue.text)}\n\n" for cue in cues]
    return "WEBVTT\n\n" + "".join(blocks)


def as_elan(cues: Sequence[Cue], recording: Path | None, tier: str = "translation") -> str:
    document = require_extra("pympi", "annotations").Eaf(author="slt-fairseq")
    document.rename_tier("default", tier)
    if recording is not None:
        kind = mimetypes.guess_type(recording.name)[0] or ""
        if kind.startswith("video"):
            document.add_linked_file(recording.resolve().as_uri(), mimetype=kind)
    for cue in cues:
        document.add_annotation(tier, cue.start_ms, cue.end_ms, cue.text)
    with tempfile.TemporaryDirectory() as folder:  # pympi writes only to files
        path = Path(folder, "translation.eaf")
        document.to_file(str(path))
        return read_text(path)


def _inert(text: str) -> str:
    """SRT has no escapes, so an invisible character breaks up what a player takes for markup."""
    return _without_times(_MARKUP.sub(lambda match: match[0] + _JOINER, text))


def _escaped(text: str) -> str:
    return _without_times(html.escape(text, quote=False))


def _without_times(text: str) -> str:
    return _COLON_OF_A_TIME.sub(":" + _JOINER, text)


def _times(cue: Cue, decimal_mark: str) -> str:
    return f"{_clock(cue.start_ms, decimal_mark)} --> {_clock(cue.end_ms, decimal_mark)}"


def _clock(time_ms: int, decimal_mark: str) -> str:
    seconds, milliseconds = divmod(time_ms, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{milliseconds:03}"
