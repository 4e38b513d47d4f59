"""SRT and WebVTT files as labels."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.errors import InputError, located, require_extra
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.locator import ClipLocator
from slt_fairseq.features.frames import Span

SUBTITLE_ENDINGS = (".srt", ".vtt")
_MARKUP = re.compile(
    r"</?(?:[ibus]|font|c|v|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>", re.IGNORECASE
)
_PLACEMENT = re.compile(r"\{\\[^{}]*\}")  # such as {\an8}, in SRT
_JOINER = "\u2060"  # invisible


@dataclass(frozen=True)
class Cue:
    start_ms: int
    end_ms: int
    text: str


def read_cues(path: Path) -> list[Cue]:
    """The cues that have text, without their styling."""
    form, text = path.suffix.lower()[1:], read_text(path)
    # pysubs2 writes a line break as \N, so the text's own must look different.
    marked = (_PLACEMENT.sub("", text) if form == "srt" else text).replace("\\", "\\" + _JOINER)
    events = require_extra("pysubs2", "annotations").SSAFile.from_string(
        marked, format_=form, keep_html_tags=True
    )
    if (
        len(events) != (timed := len(re.findall(r"^\s*[\d:.,]+ *-->", text, re.MULTILINE)))
        or not timed
    ):
        raise InputError(f"{path}: {len(events)} cues can be read, but {timed} lines give times.")
    cues = []
    for event in events:
        # What follows an empty line is a note or the next cue's name.
        lines = event.text.split(r"\N\N")[0] if form == "vtt" else event.text
        words = _MARKUP.sub("", lines.replace(r"\N", " ")).replace(_JOINER, "")
        cues.append(
            Cue(
                event.start,
                event.end,
                " ".join((html.unescape(words) if form == "vtt" else words).split()),
            )
        )
    return [cue for cue in cues if cue.text]


def read_subtitles(path: Path, locator: ClipLocator) -> list[Clip]:
    """The recording has the file's name, without any language code: talk.en.srt labels talk.mp4."""
    recording, clips = locator.locate(path.stem, Path(path.stem).stem), []
    for number, cue in enumerate(read_cues(path), 1):
        with located(place := f"{path}, cue {number}"):
            clips.append(
                Clip(
                    place,
                    f"{path.stem}/{number}",
                    cue.text,
                    recording,
                    Span(cue.start_ms / 1000, cue.end_ms / 1000),
                )
            )
    return clips
