"""Scoring the translation of an uncut recording, as `slt score-stream` does."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.delimited import read_rows, seconds_in
from slt_fairseq.corpora.subtitles import SUBTITLE_ENDINGS, Cue, read_cues
from slt_fairseq.evaluation.scoring import Location, plain_figures
from slt_fairseq.metrics.long_form import realign
from slt_fairseq.metrics.quality import Report, score
from slt_fairseq.metrics.units import sentence_unit, unit_of, units
from slt_fairseq.simul.scorers import latencies
from slt_fairseq.text.tokenizer import Normalizer


@dataclass(frozen=True)
class StreamScores:
    report: Report  # after re-alignment
    lags: dict[str, float]  # LAAL and AL, in milliseconds from each reference's start

    def to_plain(self) -> dict[str, Any]:
        return {**self.report.to_plain(), **plain_figures(self.lags)}


def score_stream(
    hypothesis: Location, references: Location, frame_ms: float | None = None
) -> StreamScores:
    """Score what `slt translate --format json` wrote for one recording.

    references: SRT, VTT, or a table of text, start and end in seconds. A JSON list of those counts
    frames, and needs `frame_ms`.
    """
    cues = _read_references(Path(references), frame_ms)
    return score_timed_words(_read_words(Path(hypothesis)), cues)


def score_timed_words(words: Sequence[tuple[str, float]], cues: Sequence[Cue]) -> StreamScores:
    """Cut (text, time in ms) pairs to match the references, then score quality and lag."""
    cues = sorted(cues, key=lambda cue: cue.start_ms)
    references = [cue.text for cue in cues]
    unit = unit_of(references)
    expected = [units(text, sentence_unit(text, unit)) for text in references]
    pieces = []  # each unit of the output, with the number of its word
    for number, (text, _) in enumerate(words):
        pieces += [(piece, number) for piece in units(text, sentence_unit(text, unit))]
    runs = realign([piece for piece, _ in pieces], expected)

    hypotheses = []
    delays = []
    given = -1  # the last word that a sentence got; a cut inside a word leaves it to the earlier
    for cue, run in zip(cues, runs):
        last = pieces[run[-1]][1] if run else given
        own = words[given + 1 : last + 1]
        given = last
        space = "" if sentence_unit(cue.text, unit) == "char" else " "
        hypotheses.append(space.join(text for text, _ in own))
        delays.append([time_ms - cue.start_ms for _, time_ms in own])
    durations = [cue.end_ms - cue.start_ms for cue in cues]
    lags = latencies(delays, durations, [len(reference) for reference in expected])
    report = score(hypotheses, references, unit)
    return StreamScores(report, {name: lags[name] for name in ("LAAL", "AL")})


def _read_words(path: Path) -> list[tuple[str, float]]:
    text = read_text(path)
    try:
        [recording] = json.loads(text)
        return [(str(word["text"]), float(word["time_ms"])) for word in recording["words"]]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is not what `slt translate --format json` writes for one recording."
        ) from None


def _read_references(path: Path, frame_ms: float | None) -> list[Cue]:
    ending = path.suffix.lower()
    if ending == ".json":
        cues = _read_json(path, frame_ms)
    elif frame_ms is not None:
        raise InputError(f"--frame-ms is for a JSON list, but the times in {path} are seconds.")
    elif ending in SUBTITLE_ENDINGS:
        cues = _read_subtitles(path)
    else:
        cues = _read_table(path)
    if not cues:
        raise InputError(f"{path} has no sentences.")
    return cues


def _read_subtitles(path: Path) -> list[Cue]:
    cues = []
    for number, cue in enumerate(read_cues(path), 1):
        with located(f"{path}, cue {number}"):
            cues.append(_checked_cue(cue.text, cue.start_ms / 1000, cue.end_ms / 1000))
    return cues


def _read_table(path: Path) -> list[Cue]:
    cues = []
    for place, row in read_rows(path, ("text", "start", "end")):
        with located(place):
            cues.append(_checked_cue(row["text"], seconds_in(row, "start"), seconds_in(row, "end")))
    if len(cues) > 2 and _is_total(cues[-1], cues[:-1]):
        raise InputError(f"{place}: its times are the sums of the rows above. Remove this total.")
    return cues


def _is_total(last: Cue, others: Sequence[Cue]) -> bool:
    starts = sum(cue.start_ms for cue in others)
    ends = sum(cue.end_ms for cue in others)
    return (last.start_ms, last.end_ms) == (starts, ends)


def _read_json(path: Path, frame_ms: float | None) -> list[Cue]:
    if frame_ms is None or not 0 < frame_ms < math.inf:
        raise InputError(f"{path} counts frames, so it needs a --frame-ms above 0.")
    text = read_text(path)
    try:
        rows = [(row["text"], row["start"], row["end"]) for row in json.loads(text)]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a list of text, start and end.") from None
    seconds = frame_ms / 1000
    cues = []
    for number, (sentence, start, end) in enumerate(rows, 1):
        with located(f"{path}, sentence {number}"):
            if not isinstance(start, int | float) or not isinstance(end, int | float):
                raise InputError(f"start and end must be numbers, not {start!r} and {end!r}.")
            if not isinstance(sentence, str):
                raise InputError(f"the text must be a string, not {sentence!r}.")
            cues.append(_checked_cue(sentence, start * seconds, end * seconds))
    return cues


def _checked_cue(text: str, start: float | None, end: float | None) -> Cue:
    if start is None or end is None:
        column = "start" if start is None else "end"
        raise InputError(f"{column} is empty. Lag is measured against both times of a sentence.")
    if not 0 <= start < end < math.inf:
        raise InputError(
            f"a sentence must end after it starts, not run from {start:g} to {end:g} s."
        )
    text = Normalizer()(text)
    if not text:
        raise InputError("the text is empty.")
    start_ms = round(1000 * start)
    return Cue(start_ms, max(round(1000 * end), start_ms + 1), text)
