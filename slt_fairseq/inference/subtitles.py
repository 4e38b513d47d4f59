"""Writing translations as SRT, WebVTT and ELAN."""

import html
import mimetypes
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from slt_fairseq.common.errors import require_extra
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.subtitles import Cue

_JOINER = "\u2060"  # invisible


def as_srt(cues: Sequence[Cue]) -> str:
    return "\n".join(
        f"{number}\n{_times(cue, ',')}\n{_inert(cue.text)}\n" for number, cue in enumerate(cues, 1)
    )


def as_vtt(cues: Sequence[Cue]) -> str:
    return "\n".join(["WEBVTT\n", *(f"{_times(cue, '.')}\n{_escaped(cue.text)}\n" for cue in cues)])


def _inert(text: str) -> str:
    """SRT has no escapes, so an invisible character breaks up whatever a player would take for markup or a time."""
    return _without_times(
        re.sub(
            r"<(?=/?[a-zA-Z][^>]*>)|\{(?=\\)|\\(?=[Nnh])", lambda match: match[0] + _JOINER, text
        )
    )


def _escaped(text: str) -> str:
    return _without_times(html.escape(text, quote=False))


def _without_times(text: str) -> str:
    return re.sub(r"(?<=\d):(?=\d\d[.,]\d)", ":" + _JOINER, text)


def _times(cue: Cue, mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"
        for ms in (cue.start_ms, cue.end_ms)
    )


def as_elan(cues: Sequence[Cue], recording: Path) -> str:
    document = require_extra("pympi", "annotations").Eaf(author="slt-fairseq")
    document.rename_tier("default", "translation")
    if (kind := mimetypes.guess_type(recording.name)[0] or "").startswith("video"):
        document.add_linked_file(recording.resolve().as_uri(), mimetype=kind)
    for cue in cues:
        document.add_annotation("translation", cue.start_ms, cue.end_ms, cue.text)
    with tempfile.TemporaryDirectory() as folder:
        document.to_file(f"{folder}/translation.eaf")
        return read_text(Path(folder, "translation.eaf"))
