"""Trying search settings on dev, and telling a real difference between two from chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.metrics.counts import papers_counts, papers_scores
from slt_fairseq.metrics.units import unit_of

_RESAMPLES = 400


@dataclass(frozen=True)
class Setting:
    """What tuning chooses, by the names that `ModelSpec` and `Translator.translate` use."""

    beam: int
    lenpen: float
    ctc_weight: float = 0.0
    policy: str | None = None  # None translates whole clips
    consensus: int = 0  # draws, which take the place of the beam and its length penalty

    def flags(self) -> str:
        flags = f"--beam {self.beam} --lenpen {self.lenpen:g}"
        if self.consensus:
            flags = f"--consensus {self.consensus}"
        if self.ctc_weight:
            flags += f" --ctc-weight {self.ctc_weight:g}"
        if self.policy:
            flags += f" --policy {self.policy}"
        return flags


@dataclass(frozen=True)
class Trial:
    setting: Setting
    scores: dict[str, float]  # a stream's include its lags
    counts: np.ndarray  # (sentences, PAPERS_COLUMNS)


class Trials:
    """Runs each setting once on one set of clips, and compares the results by one metric."""

    def __init__(self, model: Evaluation, metric: str) -> None:
        self.model = model
        self.metric = metric
        self.done: dict[Setting, Trial] = {}
        self._references = model.references
        self._unit = unit_of(self._references)

    def run(self, settings: Sequence[Setting]) -> list[Trial]:
        new = [setting for setting in dict.fromkeys(settings) if setting not in self.done]
        whole = [setting for setting in new if setting.policy is None]
        if whole:
            spec = self.model.translator.spec
            searches = [
                spec.search(each.beam, each.lenpen, each.ctc_weight, consensus=each.consensus)
                for each in whole
            ]
            for setting, texts in zip(whole, self.model.translations(searches)):
                self._record(setting, texts, {})
        for setting in new:
            if setting.policy is not None:
                outputs = self.model.run(**vars(setting))
                self._record(setting, outputs.texts, outputs.lags(self._references))
        return [self.done[setting] for setting in settings]

    def best(self, trials: Sequence[Trial]) -> Trial:
        """The first of those with the best score."""
        return max(trials, key=lambda trial: self._merit(trial.scores))

    def beats(self, winner: Trial, loser: Trial, confidence: float, margin: float = 0.0) -> bool:
        """Whether it is over `margin` points better, and better in this share of resampled sets."""
        if self._merit(winner.scores) - self._merit(loser.scores) <= margin:
            return False
        sentences = len(self._references)
        equal_chances = np.full(sentences, 1 / sentences)
        times_drawn = np.random.default_rng(0).multinomial(sentences, equal_chances, _RESAMPLES)
        wins = 0
        for ours, theirs in zip(times_drawn @ winner.counts, times_drawn @ loser.counts):
            wins += self._merit(papers_scores(ours)) > self._merit(papers_scores(theirs))
        return wins >= confidence * _RESAMPLES

    def _merit(self, scores: dict[str, float]) -> float:
        return -scores["wer"] if self.metric == "wer" else scores[self.metric]

    def _record(self, setting: Setting, texts: Sequence[str], lags: dict[str, float]) -> None:
        rows = []
        for text, reference in zip(texts, self._references):
            rows += papers_counts([text], [reference], self._unit)
        counts = np.array(rows, float)
        scores = papers_scores(counts.sum(0).tolist())
        self.done[setting] = Trial(setting, {**scores, **lags}, counts)
