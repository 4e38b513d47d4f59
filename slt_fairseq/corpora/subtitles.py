"""SRT and WebVTT files as labels."""

import datetime
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.findings import Findings
from slt_fairseq.corpora.formats import Reading
from slt_fairseq.features.frames import Span

SUBTITLE_ENDINGS = (".srt", ".vtt")
_STYLE = re.compile(r"</?(?:[ibus]|font|c|v|lang|ruby|rt)(?:[ .][^<>]*)?>", re.IGNORECASE)
_RUBY_TEXT = re.compile(r"<rt[^<>]*>.*?(</rt>|(?=</ruby>))")  # a reading aid above the text
_SOUND_NOTE = re.compile(r"(\[[^\[\]]*\]|[♪♫ ])+")
_WORD_TIME = re.compile(r"<\d+:[\d:.]+>")
_VOICE = re.compile(r"<v(?:\.[^ <>]*)? ([^<>]+)>")
_PLACEMENT = re.compile(r"\{\\[^{}]*\}")  # such as {\an8}, in SRT
_TIMES = re.compile(r"^\s*-?\d[\w:.,]* *-+ ?>", re.MULTILINE)
_LANGUAGE_CODE = re.compile(r"\.[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{2,8})*$")
_JOINER = "\u2060"  # invisible; our own subtitles hold it where text looks like markup
_HOLD_MS = 50  # a rolling caption shows its finished line for 10 ms


@dataclass(frozen=True)
class Cue:
    start_ms: int
    end_ms: int
    text: str


@dataclass(frozen=True)
class _Block:
    """A cue as the file has it."""

    number: int
    start_ms: int
    end_ms: int
    lines: tuple[str, ...]  # without markup; none is empty
    has_word_times: bool = False
    voices: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return " ".join(self.lines)


def read_cues(path: Path) -> list[Cue]:
    """The cues that have text, without their styling."""
    findings = Findings()
    blocks = _read_blocks(path, findings)
    findings.raise_faults(with_advice=False)
    return [Cue(block.start_ms, block.end_ms, block.text) for block in blocks]


def read_subtitles(path: Path, reading: Reading) -> Iterator[Clip]:
    """The recording has the file's name, less any language code: talk.en.srt labels talk.mp4."""
    names = [path.stem, _LANGUAGE_CODE.sub("", path.stem), _without_video_ending(path.stem)]
    recording = reading.locate(path, *names, home=path.parent)
    for number, block in enumerate(_read_blocks(path, reading.findings), 1):
        place = f"{path}, cue {block.number}"
        if block.start_ms == block.end_ms:
            reading.findings.leave_out(f"{place}: {block.text!r} is shown for no time")
            continue
        if _SOUND_NOTE.fullmatch(block.text):
            reading.findings.leave_out(f"{place}: {block.text!r} only describes a sound")
            continue
        with reading.findings.row(place):
            span = Span(block.start_ms / 1000, block.end_ms / 1000)
            name = f"{reading.name_of(path)}/{number}"
            yield Clip(
                place, name, block.text, recording, span, signer=" ".join(sorted(block.voices))
            )


def note_versions(paths: Sequence[Path], findings: Findings) -> None:
    """`*.srt` takes in talk.de.srt beside talk.en.srt, and a model would learn both languages."""
    firsts: dict[Path, Path] = {}
    for path in paths:
        first = firsts.setdefault(path.parent / _without_video_ending(path.stem), path)
        if first != path:
            findings.notice(
                f"{first} and {path} label one recording, and both are used. "
                "If their languages differ, give only those of one language."
            )


def _without_video_ending(name: str) -> str:
    return re.sub(r"\.(mp4|m4v|webm|mpeg)$", "", _LANGUAGE_CODE.sub("", name), flags=re.IGNORECASE)


def _read_blocks(path: Path, findings: Findings) -> list[_Block]:
    text = read_text(path).replace("\0", "")
    if path.suffix.lower() == ".vtt":
        blocks = list(_vtt_blocks(text, path, findings))
    else:
        blocks = list(_srt_blocks(text, path, findings))
    if not blocks:
        findings.bad_row(f"{path}: the file has no cues.")
    if _is_rolling(blocks):
        blocks = list(_unrolled(blocks))
    return [block for block in blocks if block.lines]


def _srt_blocks(text: str, path: Path, findings: Findings) -> Iterator[_Block]:
    srt = require_extra("srt", "annotations")
    try:
        subtitles = list(srt.parse(text))
    except srt.SRTParseError as error:
        line = text.count("\n", 0, error.expected_start) + 1
        unread = error.unmatched_content.strip()[:60]
        findings.bad_row(f"{path}, line {line}: {unread!r} is not a cue.")
        subtitles = list(srt.parse(text[error.actual_start :], ignore_errors=True))
    millisecond = datetime.timedelta(milliseconds=1)
    for number, subtitle in enumerate(subtitles, 1):
        # The library takes a cue whose times it cannot read for more text of the one before.
        if _TIMES.search(subtitle.content):
            findings.bad_row(
                f"{path}, cue {number}: the cue after it has no times of the form "
                "00:00:01,000 --> 00:00:02,500, so the two run together."
            )
            continue
        lines = _PLACEMENT.sub("", subtitle.content).split("\n")
        plain = tuple(filter(None, map(_plain, lines)))
        yield _Block(number, subtitle.start // millisecond, subtitle.end // millisecond, plain)


def _vtt_blocks(text: str, path: Path, findings: Findings) -> Iterator[_Block]:
    webvtt = require_extra("webvtt", "annotations")
    try:
        captions = webvtt.from_string(text.lstrip())
    except webvtt.WebVTTError as error:
        raise InputError(
            f"{path}: this is not WebVTT, which begins with WEBVTT ({error})."
        ) from None
    for issue in captions.parse_issues:
        unread = " ".join(issue.lines)[:60]
        findings.bad_row(
            f"{path}, line {issue.line}: {unread!r} is not a cue, which begins with times of the "
            "form 00:01.000 --> 00:02.500."
        )
    for number, caption in enumerate(captions, 1):
        lines = (" ".join(html.unescape(_plain(line)).split()) for line in caption.lines)
        yield _Block(
            number,
            caption.start_in_milliseconds,
            caption.end_in_milliseconds,
            tuple(filter(None, lines)),
            has_word_times=bool(_WORD_TIME.search(caption.raw_text)),
            voices=frozenset(_VOICE.findall(caption.raw_text)),
        )


def _plain(line: str) -> str:
    words = _STYLE.sub("", _WORD_TIME.sub("", _RUBY_TEXT.sub("", line)))
    return " ".join(words.replace(_JOINER, "").split())


def _carries_over(before: _Block, block: _Block) -> bool:
    """Whether the block begins with the line that the one before it ended with."""
    if not before.lines or not block.lines:
        return False
    return block.lines[0] == before.lines[-1] and abs(block.start_ms - before.end_ms) <= _HOLD_MS


def _is_hold(block: _Block) -> bool:
    return block.end_ms - block.start_ms <= _HOLD_MS


def _is_rolling(blocks: list[_Block]) -> bool:
    """YouTube's automatic captions show each line twice: as it is said, and above the next."""
    carried = [block for before, block in pairwise(blocks) if _carries_over(before, block)]
    if any(_is_hold(block) or block.has_word_times for block in carried):
        return True
    scrolled = sum(len(block.lines) > 1 for block in carried)
    return scrolled > 1 and 2 * scrolled >= len(blocks)


def _unrolled(blocks: list[_Block]) -> Iterator[_Block]:
    yield blocks[0]
    for before, block in pairwise(blocks):
        is_repeat = len(block.lines) > 1 or _is_hold(block)
        if is_repeat and _carries_over(before, block):
            yield replace(block, lines=block.lines[1:])
        else:
            yield block
