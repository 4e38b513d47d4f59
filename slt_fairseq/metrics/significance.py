"""Whether a difference is more than chance: in the choice of sentences, or of seeds and folds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.significance import estimate_ci

from slt_fairseq.common.errors import InputError
from slt_fairseq.metrics.counts import WIDTH, Counts, all_scores

COMPARED = ("bleu4", "rouge_l", "chrf", "sacrebleu", "wer")
_SEED = 12345  # sacreBLEU's, so that it draws the same samples
_DRAWS_AT_ONCE = 4_000_000  # samples times sentences; this bounds the memory


@dataclass(frozen=True)
class Estimate:
    score: float
    margin: float  # half the 95% interval
    p_value: float | None  # against the first system


@dataclass(frozen=True)
class Spread:
    """One score over the runs of a system."""

    mean: float
    deviation: float  # the sample standard deviation
    p_value: float | None  # against the first system


def bootstrap(systems: Sequence[Counts], samples: int) -> list[dict[str, Estimate]]:
    """For each system, an estimate of each of COMPARED, by sacreBLEU's paired bootstrap."""
    if not 10 <= samples <= 100_000:
        raise InputError(f"--samples must be from 10 to 100,000, not {samples}.")
    actual = [all_scores(system.totals()) for system in systems]
    resampled = _resampled_scores(systems, samples)
    estimates: list[dict[str, Estimate]] = [{} for _ in systems]
    for column, key in enumerate(COMPARED):
        for number, estimate in enumerate(estimates):
            scores = resampled[number, :, column]
            p_value = None
            if number > 0:
                difference = actual[number][key] - actual[0][key]
                p_value = _bootstrap_p_value(scores - resampled[0, :, column], difference)
            _, margin = estimate_ci(scores)
            estimate[key] = Estimate(actual[number][key], float(margin), p_value)
    return estimates


def spread_over_runs(scores: Sequence[float], baseline: Sequence[float] | None = None) -> Spread:
    """The mean and deviation of a score a run, and a two-sided paired t-test with `baseline`."""
    p_value = None if baseline is None else _paired_t_test(scores, baseline)
    return Spread(statistics.fmean(scores), statistics.stdev(scores), p_value)


def _resampled_scores(systems: Sequence[Counts], samples: int) -> np.ndarray:
    """Returns (systems, samples, COMPARED). Every system gets the same draws of sentences."""
    tables = [np.frombuffer(system.table).reshape(-1, WIDTH) for system in systems]
    sentences = len(tables[0])
    random = np.random.default_rng(_SEED)
    resampled = np.empty((len(systems), samples, len(COMPARED)))
    step = max(_DRAWS_AT_ONCE // sentences, 1)
    for first in range(0, samples, step):
        draws = random.choice(sentences, (min(step, samples - first), sentences))
        times_drawn = np.array([np.bincount(draw, minlength=sentences) for draw in draws], float)
        for number, table in enumerate(tables):
            for sample, totals in enumerate((times_drawn @ table).tolist(), first):
                scores = all_scores(totals)
                resampled[number, sample] = [scores[key] for key in COMPARED]
    return resampled


def _bootstrap_p_value(resampled_differences: np.ndarray, difference: float) -> float:
    if difference == 0:  # sacreBLEU would give equal systems the smallest p that it can
        return 1.0
    sizes = np.abs(resampled_differences)
    larger_by_chance = int(np.sum(sizes - sizes.mean() > abs(difference)))
    return (larger_by_chance + 1) / (len(sizes) + 1)


def _paired_t_test(scores: Sequence[float], baseline: Sequence[float]) -> float:
    from scipy.stats import ttest_rel  # takes half a second to import

    differences = np.subtract(scores, baseline)
    if np.ptp(differences) < 1e-9:  # without any spread, the test would divide by zero
        return 1.0 if abs(differences[0]) < 1e-9 else 0.0
    return float(ttest_rel(scores, baseline).pvalue)
