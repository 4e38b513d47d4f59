"""`slt score-stream`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.delimited import read_rows, seconds_in
from slt_fairseq.corpora.subtitles import SUBTITLE_ENDINGS, Cue, read_cues
from slt_fairseq.features.frames import Span
from slt_fairseq.metrics import quality
from slt_fairseq.metrics.long_form import realign
from slt_fairseq.simul.scorers import latencies


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--hyp",
        type=Path,
        required=True,
        metavar="FILE",
        help="from `slt translate --format json`, of one recording",
    )
    add(
        "--ref",
        type=Path,
        required=True,
        metavar="FILE",
        help="SRT, VTT, or a table or JSON list of text, start and end",
    )
    add("--frame-ms", type=float, help="for a JSON list, whose start and end count frames")
    add("--json", action="store_true")


def run(args: Namespace) -> None:
    cues = sorted(_references(args.ref, args.frame_ms), key=lambda cue: cue.start_ms)
    if not cues:
        raise InputError(f"{args.ref} has no sentences.")
    references = [cue.text for cue in cues]
    unit = quality.unit_of(references)
    words, times = _output(args.hyp)
    reference_words = [quality.units(text, unit) for text in references]
    runs = realign([word.strip().lower() for word in words], reference_words)
    report = quality.score(
        [("" if unit == "char" else " ").join(words[i] for i in run) for run in runs],
        references,
        unit,
    )
    delays = [[times[i] - cue.start_ms for i in run] for run, cue in zip(runs, cues)]
    lags = latencies(
        delays, [cue.end_ms - cue.start_ms for cue in cues], list(map(len, reference_words))
    )
    lags = {name: lags[name] for name in ("LAAL", "AL")}
    if args.json:
        print(json.dumps({**report.to_plain(), **lags}, indent=1))
    else:
        print(
            f"{report.sentences} sentences after re-alignment, {report.empty} empty\n{report.line()}"
        )
        print(", ".join(f"{name} = {value:.0f} ms" for name, value in lags.items()))


def _output(path: Path) -> tuple[list[str], list[float]]:
    text = read_text(path)
    try:
        [recording] = json.loads(text)
        return [str(word["text"]) for word in recording["words"]], [
            float(word["time_ms"]) for word in recording["words"]
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is not what `slt translate --format json` writes for one recording."
        ) from None


def _references(path: Path, frame_ms: float | None) -> list[Cue]:
    if path.suffix.lower() in SUBTITLE_ENDINGS:
        rows = [
            (f"{path}, cue {n}", cue.text, cue.start_ms / 1000, cue.end_ms / 1000)
            for n, cue in enumerate(read_cues(path), 1)
        ]
    elif path.suffix.lower() == ".json":
        rows = _json_rows(path, frame_ms)
    else:
        rows = []
        for place, row in read_rows(path, ("text", "start", "end")):
            with located(place):
                rows.append(
                    (
                        place,
                        row["text"],
                        seconds_in(row, "start") or 0.0,
                        seconds_in(row, "end") or 0.0,
                    )
                )
    for place, text, start, end in rows:
        with located(place):
            Span(start, end)
            if not text.strip():
                raise InputError("the text is empty.")
    return [
        Cue(round(1000 * start), max(round(1000 * end), round(1000 * start) + 1), text)
        for _, text, start, end in rows
    ]


def _json_rows(path: Path, frame_ms: float | None) -> list[tuple[str, str, float, float]]:
    if not frame_ms:
        raise InputError(f"{path} counts frames, so it needs --frame-ms.")
    text, scale = read_text(path), frame_ms / 1000
    try:
        rows = enumerate(json.loads(text), 1)
        return [
            (f"{path}, sentence {n}", str(row["text"]), row["start"] * scale, row["end"] * scale)
            for n, row in rows
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a list of text, start and end.") from None
