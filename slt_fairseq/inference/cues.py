"""When text is shown: as subtitles for a viewer, or at its exact times for an annotator."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from slt_fairseq.corpora.subtitles import Cue
from slt_fairseq.inference.line_breaks import as_lines, cut_into_subtitles, width
from slt_fairseq.inference.results import Gloss, Sentence, Translation

SHORTEST_MS = 1000  # that a subtitle is on screen
_READING_MS = 60  # for each character; a subtitle stays that long where the next one lets it
_MS_A_COMMITTED_WORD = 250  # in ELAN, beyond the first second


@dataclass
class _Subtitle:
    lines: list[str]
    start_ms: int
    end_ms: int


def readable_cues(sentences: Sequence[Sentence], separator: str = " ") -> list[Cue]:
    """Subtitles by the broadcasters' rules, which appear while their sentence is signed.

    Each has at most two lines of 42 characters, stays for a second or more, and overlaps no other.
    """
    shown: list[_Subtitle] = []
    for sentence in sentences:
        for subtitle in _spread_over(sentence):
            if not shown or not _joins(shown[-1], subtitle, separator):
                earliest = shown[-1].start_ms + SHORTEST_MS if shown else 0
                subtitle.start_ms = max(subtitle.start_ms, earliest)
                shown.append(subtitle)
    cues = []
    for subtitle, following_ms in zip(shown, _next_starts([one.start_ms for one in shown])):
        reading_ms = max(SHORTEST_MS, _READING_MS * sum(map(width, subtitle.lines)))
        end_ms = max(subtitle.end_ms, subtitle.start_ms + reading_ms)
        cues.append(Cue(subtitle.start_ms, min(end_ms, following_ms), "\n".join(subtitle.lines)))
    return cues


def _spread_over(sentence: Sentence) -> Iterator[_Subtitle]:
    """A sentence's subtitles share its time by their lengths."""
    subtitles = cut_into_subtitles(sentence.text)
    widths = [sum(map(width, lines)) for lines in subtitles]
    total = sum(widths)
    start_ms = sentence.start_ms
    for lines, size in zip(subtitles, widths):
        end_ms = start_ms + (sentence.end_ms - sentence.start_ms) * size / total
        yield _Subtitle(lines, round(start_ms), round(end_ms))
        start_ms = end_ms


def _joins(shown: _Subtitle, new: _Subtitle, separator: str) -> bool:
    """Add `new` to the one on screen if it would be late otherwise, and there is room."""
    if new.start_ms >= shown.start_ms + SHORTEST_MS:
        return False
    lines: list[str] | None = shown.lines + new.lines
    if len(shown.lines) + len(new.lines) > 2:
        lines = as_lines(separator.join(shown.lines + new.lines))
    if lines is None:
        return False
    shown.lines = lines
    shown.end_ms = new.end_ms
    return True


def exact_cues(translation: Translation) -> list[Cue]:
    """A cue for each gloss, for the words committed at each moment, or else for each sentence."""
    glosses = [word for word in translation.words if isinstance(word, Gloss)]
    if glosses:
        cues = [Cue(round(one.start_ms), round(one.end_ms), one.text) for one in glosses]
    elif translation.streamed:
        cues = _commits(translation)
    else:
        sentences = [sentence for sentence in translation.sentences if sentence.text]
        cues = [Cue(round(one.start_ms), round(one.end_ms), one.text) for one in sentences]
    # ELAN allows no overlaps within a tier.
    following = _next_starts([cue.start_ms for cue in cues])
    return [
        Cue(cue.start_ms, min(cue.end_ms, following_ms), cue.text)
        for cue, following_ms in zip(cues, following)
    ]


def _commits(translation: Translation) -> list[Cue]:
    cues = []
    for start_ms, group in groupby(translation.words, lambda word: round(word.time_ms)):
        texts = [word.text for word in group]
        end_ms = start_ms + SHORTEST_MS + _MS_A_COMMITTED_WORD * len(texts)
        cues.append(Cue(start_ms, end_ms, translation.separator.join(texts).strip()))
    return cues


def _next_starts(starts: list[int]) -> list[int]:
    return [*starts[1:], sys.maxsize]
