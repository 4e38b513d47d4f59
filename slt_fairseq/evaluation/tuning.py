"""Choosing a checkpoint's search on dev, as `slt tune` and `slt train` do."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.seen_sentences import were_seen
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.decoding.policies import Stable, parse_policy
from slt_fairseq.evaluation.outputs import own_policy
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.evaluation.scoring import Location, plain_figures
from slt_fairseq.evaluation.trials import Setting, Trial, Trials
from slt_fairseq.inference.ensemble import member_paths
from slt_fairseq.inference.translator import Translator
from slt_fairseq.metrics.quality import TITLES
from slt_fairseq.metrics.units import sentence_unit, unit_of, units

METRICS = ("bleu4", "rouge_l", "wer")
# Each list begins with the value that is kept unless dev speaks against it.
BEAMS = (5, 3, 10, 2, 1)
LENPENS = (1.0, 2.0, 0.0, 3.0, 4.0, 5.0)
CTC_WEIGHTS = (0.3, 0.5, 0.7, 0.1, 0.0)
GLOSS_CONSENSUS = 128  # draws; only on gloss to text is it known to be worth its time
WAITK_POLICIES = ("waitk:1", "waitk:2", "waitk:3", "waitk:5", "waitk:7")
STABLE_POLICIES = ("stable:0.8", "stable:0.8,200", "stable:0.8,600", "stable:0.8,800")
ADAPTIVE_POLICIES = ("adaptive:0.02", "adaptive:0.05", "adaptive:0.1", "adaptive:0.3")

_MOST_CLIPS = 1000
_MOST_STREAMS = 300
_LIKELY = 0.84  # about one standard error
_CERTAIN = 0.975  # about two
# On sentences that training saw, a decoder gains by knowing them by heart, and the CTC head can
# cost this many points. It is on new sentences that the head helps.
_SEEN_SENTENCES_MARGIN = 2.0
_SHORTEST_FOR_BLEU = 6  # words; shorter sentences have too few 4-grams


@dataclass(frozen=True)
class Tuning:
    setting: Setting  # the winner
    metric: str
    clips: int  # of dev, that it was chosen on
    tried: dict[Setting, dict[str, float]]  # the scores of each
    warning: str | None = None
    test: dict[str, float] | None = None  # the winner's scores, if they were asked for

    @property
    def dev(self) -> dict[str, float]:
        return self.tried[self.setting]

    def line(self) -> str:
        figures = f"{TITLES[self.metric]} {self.dev[self.metric]:.2f}"
        if "LAAL" in self.dev:
            figures += f", LAAL {self.dev['LAAL']:.0f} ms"
        return f"{self.setting.flags()} ({figures} on {self.clips} dev clips)"

    def to_plain(self) -> dict[str, Any]:
        plain = {**vars(self.setting), "metric": self.metric, "dev": plain_figures(self.dev)}
        if self.test is not None:
            plain["test"] = plain_figures(self.test)
        if self.warning:
            plain["warning"] = self.warning
        return plain


def tune(
    checkpoint: Location,
    prepared: Location,
    *,
    score_test: bool = False,
    device: str | None = None,
    precision: str | None = None,
    **choices: Any,
) -> Tuning:
    """Choose the search on dev, and store it in the checkpoint as its default.

    `choices` are those of `choose_setting`. Test is read only with `score_test`, after the choice.
    """
    if len(member_paths(checkpoint)) > 1:
        raise InputError(
            "tuning stores its choice in one checkpoint. An ensemble searches as its first member "
            "does: tune that, or compare settings with `slt evaluate A.pt:B.pt --beam N`."
        )
    path = Path(checkpoint)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Tuning changes one local checkpoint.")
    with claimed(path):
        dev = Evaluation.open(path, prepared, "dev", device, precision)
        tuning = choose_setting(dev, **choices)
        stored = Checkpoint(path)
        policy = tuning.setting.policy or stored.spec.policy  # whole clips say nothing about it
        stored.save(path, replace(stored.spec, **vars(replace(tuning.setting, policy=policy))))
    folder = PreparedFolder(Path(prepared))
    if not score_test or "test" not in folder.split_names:
        return tuning
    split = folder.split("test")
    test = replace(dev, split=split, indices=range(len(split)))
    [trial] = Trials(test, tuning.metric).run([tuning.setting])
    return replace(tuning, test=trial.scores)


def choose_setting(
    dev: Evaluation,
    *,
    beams: Sequence[int] | None = None,
    lenpens: Sequence[float] | None = None,
    ctc_weights: Sequence[float] | None = None,
    policies: Sequence[str | None] | None = None,
    consensus: int | None = None,
    metric: str | None = None,
) -> Tuning:
    """Choose the CTC weight, then the policy, then the length penalty and the beam.

    By default each leaves its usual value only for a gain that chance does not explain. Given
    `beams` or `lenpens`, every pair is tried on all of dev and the best wins, as in the papers.
    A simultaneous model is tried as a stream, unless `policies` is [None].
    Last, a `consensus` of so many draws replaces the beam if it scores better.
    """
    translator = dev.translator
    spec = translator.spec
    on_grid = beams is not None or lenpens is not None
    ctc_weights = ctc_weights or (CTC_WEIGHTS if spec.can_decode_jointly else [0.0])
    policies = policies or _policies_for(translator)
    _check_choices(translator, beams or BEAMS, lenpens or LENPENS, ctc_weights, policies, metric)
    if consensus:
        translator.plan(consensus=consensus, policy=policies[0])
    if not on_grid:
        dev = dev.at_most(_MOST_STREAMS if any(policies) else _MOST_CLIPS)
    trials = Trials(dev, metric or _metric_for(dev.references))

    policy = own_policy(spec) if own_policy(spec) in policies else policies[0]
    setting = Setting((beams or BEAMS)[0], (lenpens or LENPENS)[0], ctc_weights[0], policy)
    if len(ctc_weights) > 1:
        setting = _choose_ctc_weight(trials, setting, ctc_weights)
    if len(policies) > 1:
        setting = _choose_policy(trials, setting, policies)
    if on_grid:
        setting = _best_on_grid(trials, setting, beams or BEAMS, lenpens or LENPENS)
    else:
        setting = _keep_or_improve(trials, [replace(setting, lenpen=each) for each in LENPENS])
        setting = _keep_or_improve(trials, [replace(setting, beam=each) for each in BEAMS])
    is_usual = spec.corpus.features.glosses is not None and trials.metric == "bleu4"
    if consensus is None and is_usual and not on_grid:
        consensus = GLOSS_CONSENSUS
    if consensus and setting.policy is None:
        setting = trials.best(trials.run([setting, replace(setting, consensus=consensus)])).setting
    tried = {trial.setting: trial.scores for trial in trials.done.values()}
    return Tuning(setting, trials.metric, len(dev.indices), tried, dev.warning)


def _policies_for(translator: Translator) -> Sequence[str | None]:
    if not translator.spec.simultaneous:
        return [None]
    if _is_stable(translator.spec.policy):
        return STABLE_POLICIES
    if translator.network.change_head is None:
        return WAITK_POLICIES
    return WAITK_POLICIES + ADAPTIVE_POLICIES


def _is_stable(policy: str | None) -> bool:
    return policy is not None and isinstance(parse_policy(policy), Stable)


def _check_choices(
    translator: Translator,
    beams: Sequence[int],
    lenpens: Sequence[float],
    ctc_weights: Sequence[float],
    policies: Sequence[str | None],
    metric: str | None,
) -> None:
    """Refuse a bad value before the long work."""
    if metric not in (None, *METRICS):
        raise InputError(f"the metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    for beam, lenpen, weight in itertools.product(beams, lenpens, ctc_weights):
        translator.spec.search(beam, lenpen, weight)
    for policy in filter(None, policies):
        translator.stream(policy=policy)


def _metric_for(references: Sequence[str]) -> str:
    unit = unit_of(references)
    length = statistics.fmean(len(units(text, sentence_unit(text, unit))) for text in references)
    return "bleu4" if length >= _SHORTEST_FOR_BLEU else "wer"


def _choose_ctc_weight(trials: Trials, setting: Setting, weights: Sequence[float]) -> Setting:
    """The first weight that is not certainly worse than the best."""
    model = trials.model
    seen = were_seen(model.references, model.translator.spec.seen_sentences)
    margin = _SEEN_SENTENCES_MARGIN * statistics.fmean(seen)
    tried = trials.run([replace(setting, ctc_weight=weight) for weight in weights])
    return _unbeaten(trials, tried, _CERTAIN, margin)[0].setting


def _choose_policy(trials: Trials, setting: Setting, policies: Sequence[str | None]) -> Setting:
    """The policy with the least lag, of those whose quality is about as good as the best."""
    tried = trials.run([replace(setting, policy=policy) for policy in policies])
    # Training usually saw dev's signers. A shorter wait looks free on them, and costs on others.
    kept = [trial.setting for trial in _unbeaten(trials, tried, _CERTAIN)]
    if _is_stable(setting.policy) and setting in kept:
        return setting
    good = _unbeaten(trials, tried, _LIKELY)
    return min(good, key=lambda trial: trial.scores.get("LAAL", float("inf"))).setting


def _unbeaten(
    trials: Trials, tried: Sequence[Trial], confidence: float, margin: float = 0.0
) -> list[Trial]:
    best = trials.best(tried)
    return [trial for trial in tried if not trials.beats(best, trial, confidence, margin)]


def _keep_or_improve(trials: Trials, settings: Sequence[Setting]) -> Setting:
    """The first setting, unless the best is likely to be really better."""
    [usual] = trials.run(settings[:1])
    if usual.scores["wer"] == 0:
        return usual.setting
    best = trials.best(trials.run(settings))
    return best.setting if trials.beats(best, usual, _LIKELY) else usual.setting


def _best_on_grid(
    trials: Trials, setting: Setting, beams: Sequence[int], lenpens: Sequence[float]
) -> Setting:
    """Ties go to the smaller beam."""
    grid = []
    for beam in sorted(beams):
        penalties = lenpens if beam > 1 else lenpens[:1]  # greedy search compares no lengths
        grid += [replace(setting, beam=beam, lenpen=lenpen) for lenpen in penalties]
    return trials.best(trials.run(grid)).setting
