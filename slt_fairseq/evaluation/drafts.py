"""How early a stream's draft is right, and how much it flickers (Arivazhagan et al., 2020)."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Prefix

from slt_fairseq.evaluation.outputs import Outputs
from slt_fairseq.inference.stream import advance_streams, draft_streams
from slt_fairseq.inference.translator import Translator, Word

_SIDE_BY_SIDE = 64  # streams


class Screen:
    """What a reader has seen of one sentence: its committed words, and the draft after them."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.settled_ms: list[float] = []  # since when each word, and all before it, have stood
        self.erased = 0

    def show(self, words: list[str], time_ms: float) -> None:
        kept = Prefix.similarity(self.words, words)
        self.erased += len(self.words) - kept
        self.settled_ms[kept:] = [time_ms] * (len(words) - kept)
        self.words = words


@dataclass(frozen=True)
class DraftScores:
    """Times are in milliseconds from a clip's start, and NaN if no word was written."""

    clips: int
    LAAL: float  # of the times at which words settled
    committed_LAAL: float  # of the same clips' commits
    settled_ms: float  # the mean over words
    committed_ms: float
    erasure: float  # words taken back, for each word of the final text

    def line(self) -> str:
        return (
            f"Draft, on {self.clips} clips: words have their final form at an LAAL of "
            f"{self.LAAL:.0f} ms, and are committed at {self.committed_LAAL:.0f} ms. "
            f"{self.erasure:.2f} words are erased for each one that stays."
        )


def measure_drafts(
    translator: Translator, clips: Sequence[np.ndarray], references: Sequence[str], **decoding: Any
) -> DraftScores:
    """Stream each (frames, width) clip a frame at a time, and look at the draft after each."""
    screens: list[Screen] = []
    words: list[list[Word]] = []
    # Clips of like length stay side by side until their ends.
    order = sorted(range(len(clips)), key=lambda index: len(clips[index]))
    clips = [clips[index] for index in order]
    references = [references[index] for index in order]
    for start in range(0, len(clips), _SIDE_BY_SIDE):
        new_screens, new_words = _watch(translator, clips[start : start + _SIDE_BY_SIDE], decoding)
        screens += new_screens
        words += new_words
    corpus = translator.spec.corpus
    durations = [corpus.features.time_ms(len(clip)) for clip in clips]
    outputs = Outputs(
        list(map(translator.join, words)), words, durations, corpus.tokenizer.unspaced
    )
    settled = [screen.settled_ms for screen in screens]
    count = sum(map(len, words))
    return DraftScores(
        clips=len(clips),
        LAAL=outputs.lags_of(settled, references)["LAAL"],
        committed_LAAL=outputs.lags(references)["LAAL"],
        settled_ms=_mean([time for times in settled for time in times]),
        committed_ms=_mean([word.time_ms for sentence in words for word in sentence]),
        erasure=sum(screen.erased for screen in screens) / max(count, 1),
    )


def _watch(
    translator: Translator, clips: Sequence[np.ndarray], decoding: dict[str, Any]
) -> tuple[list[Screen], list[list[Word]]]:
    features = translator.spec.corpus.features
    streams = [translator.stream(endless=False, **decoding) for _ in clips]
    screens = [Screen() for _ in clips]
    committed: list[list[Word]] = [[] for _ in clips]
    for frame in range(max(map(len, clips))):
        running = [index for index, clip in enumerate(clips) if frame < len(clip)]
        for index in running:
            streams[index].queue(clips[index][frame : frame + 1])
            if frame + 1 == len(clips[index]):
                streams[index].close()
        group = [streams[index] for index in running]
        new_words = advance_streams(group)
        for index, words, draft in zip(running, new_words, draft_streams(group)):
            committed[index] += words
            shown = [word.text for word in committed[index]] + draft
            screens[index].show(shown, features.time_ms(frame + 1))
    return screens, committed


def _mean(values: Sequence[float]) -> float:
    return statistics.fmean(values) if values else float("nan")
