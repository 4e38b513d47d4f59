"""Scoring a checkpoint on any labelled clips, as `slt evaluate` does."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.evaluation.drafts import DraftScores, measure_drafts
from slt_fairseq.evaluation.groups import Groups, plain_groups, score_parts
from slt_fairseq.evaluation.labelled_clips import LabelledClips, open_labelled_clips
from slt_fairseq.evaluation.outputs import Outputs, Source, named_policy, translate_all
from slt_fairseq.evaluation.scoring import (
    WARNING_ENDING,
    Location,
    as_paths,
    clean_up,
    plain_figures,
)
from slt_fairseq.inference.translator import Translator
from slt_fairseq.metrics.quality import Report, score, score_systems
from slt_fairseq.reports.folder import results_folder

_DRAFT_CLIPS = 200  # a draft is decoded anew after each frame, which takes far longer
_BLIND_SAMPLES = 1000
_LINE_FILES = (".hyp", ".ref", ".signer", ".language", WARNING_ENDING)


@dataclass(frozen=True)
class Results:
    """All that `evaluate` found. `texts` and `references` are in the order of the labels."""

    split: str
    texts: list[str]
    references: list[str]
    report: Report
    parts: Groups  # by signer ("groups"), by sign language, and seen or new ("novelty")
    policy: str | None = None  # this and the next two are for streams
    lags: dict[str, float] | None = None
    draft: DraftScores | None = None
    blind: Report | None = None  # its `bootstrap` tests it against the real scores

    def to_plain(self) -> dict[str, Any]:
        plain = {**self.report.to_plain(), **plain_groups(self.parts)}
        if self.lags is not None:
            plain["policy"] = self.policy
            plain.update(plain_figures(self.lags))
        if self.draft is not None:
            plain["draft"] = plain_figures(vars(self.draft))
        if self.blind is not None:
            plain["blind"] = self.blind.to_plain()
        return plain


def evaluate(
    model: Translator | Location,
    labels: Location | Sequence[Location],
    *,
    split: str | None = None,
    table_options: dict[str, Any] | None = None,
    blind: bool = False,
    glosses: bool = False,
    clean: str | None = None,
    then: Translator | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    **decoding: Any,
) -> Results:
    """Translate the clips of tables, or of a prepared folder, and score the text.

    split: by default a folder's test, or its dev if it has none.
    table_options: those of `slt prepare table`, such as {"clips": "videos"}.
    blind: also score each translation against another clip's reference.
    glosses, clean: score recognised glosses in place of text, after this clean-up if one is named.
    then: a model that translates the recognised glosses, whose text is scored.
    out: a folder that gets SPLIT.hyp, SPLIT.ref and SPLIT.signer, for `slt score`.
    `decoding` is as for `Translator.translate`. With a policy, lags and the draft are measured too.
    """
    translator = model if isinstance(model, Translator) else Translator.load(model)
    glosses = glosses or clean is not None
    if glosses and then is not None:
        raise InputError("--then writes text, so it does not go with --glosses or --clean.")
    writer = then or translator
    glosses = writer.plan(glosses=glosses, **decoding).search.glosses  # a recogniser has no text
    clips = open_labelled_clips(translator, as_paths(labels), split, table_options or {})
    with ExitStack() as stack:
        if out is not None:
            names = [clips.name + ending for ending in _LINE_FILES]
            names.append(f"generate-{clips.name}.txt")  # fairseq-generate's record of an old .hyp
            folder = stack.enter_context(results_folder(Path(out), names, overwrite))
        if glosses:
            results = _score_glosses(translator, clips, clean, blind, decoding)
        else:
            results = _score_text(translator, then, clips, blind, decoding)
        if out is not None:
            _write_lines(folder, results, clips)
    return results


def _score_text(
    translator: Translator,
    then: Translator | None,
    clips: LabelledClips,
    blind: bool,
    decoding: dict[str, Any],
) -> Results:
    writer = then or translator
    policy = named_policy(translator.spec, decoding)
    sources = list(clips.sources)
    watched = _sample(len(sources)) if policy else []
    for index in watched:
        sources[index] = _read_once(sources[index])
    outputs = translate_all(translator, sources, clips.places, then=then, **decoding)
    references = [writer.spec.corpus.tokenizer.normalize(entry.text) for entry in clips.entries]
    if then is not None:
        clips = replace(clips, seen_sentences=then.spec.seen_sentences)
    results = _results(clips, outputs, references, None, blind)
    if policy is None:
        return results
    frames = [_frames_of(translator, sources[index]) for index in watched]
    draft = measure_drafts(translator, frames, [references[index] for index in watched], **decoding)
    return replace(results, policy=policy, lags=outputs.lags(references), draft=draft)


def _score_glosses(
    translator: Translator,
    clips: LabelledClips,
    clean: str | None,
    blind: bool,
    decoding: dict[str, Any],
) -> Results:
    for place, entry in zip(clips.places, clips.entries):
        if not entry.gloss.strip():
            raise InputError(f"{place}: there are no glosses to compare with.")
    references = clean_up([entry.gloss for entry in clips.entries], clean)
    outputs = translate_all(translator, clips.sources, clips.places, glosses=True, **decoding)
    outputs = replace(outputs, texts=clean_up(outputs.texts, clean))
    return _results(clips, outputs, references, "gloss", blind)


def _results(
    clips: LabelledClips,
    outputs: Outputs,
    references: list[str],
    unit: str | None,
    blind: bool,
) -> Results:
    texts = outputs.texts
    report = replace(score(texts, references, unit), warning=clips.warning)
    parts = score_parts(texts, references, clips.entries, clips.seen_sentences, unit)
    control = _blind_control(outputs, references, unit) if blind else None
    return Results(clips.name, texts, references, report, parts, blind=control)


def _blind_control(outputs: Outputs, references: list[str], unit: str | None) -> Report:
    """The scores had the model been shown another clip, of about the same length, each time.

    What is left comes from knowing the language and the usual sentences, not from the signs.
    """
    if len(references) < 2:
        raise InputError("a blind control swaps clips, so it needs at least two.")
    # Ties are broken at random, since the takes of one sentence are often listed together.
    tie_breaks = np.random.default_rng(0).random(len(references))
    order = np.lexsort((tie_breaks, np.array(outputs.durations_ms))).tolist()
    swapped = list(outputs.texts)
    for shown, labelled in zip([order[1], *order], order):
        swapped[labelled] = outputs.texts[shown]
    _, control = score_systems([outputs.texts, swapped], references, unit, _BLIND_SAMPLES)
    return control


def _sample(count: int) -> list[int]:
    return sorted(np.random.default_rng(0).permutation(count)[:_DRAFT_CLIPS].tolist())


def _read_once(source: Source) -> Source:
    return source if isinstance(source, str) else cache(source)


def _frames_of(translator: Translator, source: Source) -> np.ndarray:
    return translator.frames(source) if isinstance(source, str) else source()


def _write_lines(folder: Path, results: Results, clips: LabelledClips) -> None:
    write_lines(folder / f"{clips.name}.hyp", results.texts)
    write_lines(folder / f"{clips.name}.ref", results.references)
    if "groups" in results.parts:
        signers = [" ".join(entry.signer.split()) for entry in clips.entries]
        write_lines(folder / f"{clips.name}.signer", signers)
    if clips.warning:
        write_lines(folder / (clips.name + WARNING_ENDING), [clips.warning])
