"""The report on a checkpoint that `slt analyze` writes."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.evaluation.encoder_measures import LONGEST_MAP, attention_maps, measure_encoder
from slt_fairseq.evaluation.groups import GROUP_TITLES, plain_groups, score_lengths, score_parts
from slt_fairseq.evaluation.outputs import Outputs, named_policy, streaming
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.evaluation.scoring import Location, plain_figures
from slt_fairseq.inference.translator import Translator, Word
from slt_fairseq.metrics.counts import rouge_l
from slt_fairseq.metrics.quality import TITLES, score
from slt_fairseq.metrics.units import sentence_unit, unit_of, units
from slt_fairseq.reports import explanations, figures
from slt_fairseq.reports.folder import results_folder
from slt_fairseq.reports.page import Page
from slt_fairseq.reports.scores import group_rows, lags_line

FIGURE_FORMATS = ("png", "pdf")
_EXAMPLES = 10
_RESULTS = (
    "report.html",
    "analysis.json",
    "attention-[0-9]*.png",
    "attention-[0-9]*.pdf",
    "timeline-[0-9]*.png",
    "timeline-[0-9]*.pdf",
)


def analyze(
    checkpoint: Location,
    prepared: Location,
    out: Location,
    *,
    split: str = "dev",
    clips: Sequence[str] | None = None,
    figure_format: str = "png",
    device: str | None = None,
    **decoding: Any,
) -> dict[str, Any]:
    """Write report.html, analysis.json and figures into `out`, in place of an earlier report.

    clips: the ids of those to draw; by default three of middling length.
    `decoding` is as for `Translator.translate`, but a simultaneous model streams by its own
    policy unless it names another. Returns what analysis.json holds.
    """
    if figure_format not in FIGURE_FORMATS:
        raise InputError(f"figures are {' or '.join(FIGURE_FORMATS)}, not {figure_format!r}.")
    with results_folder(Path(out), _RESULTS, overwrite=True) as folder:
        model = Evaluation.open(checkpoint, prepared, split, device)
        drawn = _middling_clips(model) if clips is None else _clips_named(model, clips)
        if model.translator.others:
            raise InputError("a report is about one model's encoder, so give one checkpoint.")
        decoding = streaming(model.translator.spec, decoding)
        policy = named_policy(model.translator.spec, decoding)
        outputs = model.run(**decoding)

        page = Page(f"{Path(checkpoint).name} on {split}")
        results = _add_scores(page, model, outputs, policy)
        results |= _add_groups(page, model, outputs.texts)
        _add_examples(page, model, outputs.texts)
        results |= _add_encoder_measures(page, model)
        page.heading("Clips")
        for number, index in enumerate(drawn, 1):
            for kind, figure in _add_clip(page, model, index, outputs, policy).items():
                figures.save(figure, folder / f"{kind}-{number}.{figure_format}")
        write_lines(folder / "analysis.json", [json.dumps(results, indent=1)])
        write_lines(folder / "report.html", [page.html()])
    return results


def _middling_clips(model: Evaluation) -> list[int]:
    order = np.argsort(model.split.lengths, kind="stable").tolist()
    indices = [order[int(share * len(order))] for share in (0.4, 0.6, 0.8)]
    return list(dict.fromkeys(indices))


def _clips_named(model: Evaluation, ids: Sequence[str]) -> list[int]:
    indices = {entry.id: index for index, entry in enumerate(model.entries)}
    for name in ids:
        if name not in indices:
            raise InputError(f"the {model.split.name} split has no clip {name!r}.")
    return [indices[name] for name in ids]


def _add_scores(
    page: Page, model: Evaluation, outputs: Outputs, policy: str | None
) -> dict[str, Any]:
    report = replace(score(outputs.texts, model.references), warning=model.warning)
    if model.warning:
        page.warning(model.warning)
    how = f"streamed under {policy}" if policy else "translated whole"
    page.heading("Scores")
    page.paragraph(
        f"{report.sentences} clips, {how} and scored by {report.unit}; "
        f"{report.empty} came out empty. {explanations.SCALE}"
    )
    page.table(list(TITLES.values()), [list(report.scores.values())])
    page.definitions(explanations.SCORES)
    if policy is None:
        return report.to_plain()
    lags = outputs.lags(model.references)
    line = lags_line({name: lags[name] for name in ("AL", "LAAL")})
    page.paragraph(f"{line.rstrip('.')}. {explanations.LAGS}")
    return {**report.to_plain(), "policy": policy, **plain_figures(lags)}


def _add_groups(page: Page, model: Evaluation, texts: list[str]) -> dict[str, Any]:
    seen_sentences = model.translator.spec.seen_sentences
    groups = score_parts(texts, model.references, model.entries, seen_sentences)
    groups["lengths"] = score_lengths(texts, model.references)
    for key, reports in groups.items():
        title = GROUP_TITLES[key]
        page.heading(f"By {title}")
        if key == "novelty":
            page.paragraph(explanations.NOVELTY)
        page.table(*group_rows([title], [([label], part) for label, part in reports.items()]))
    return plain_groups(groups)


def _add_examples(page: Page, model: Evaluation, texts: list[str]) -> None:
    """No clip is both among the best and among the worst, and no perfect one among the worst."""
    corpus_unit = unit_of(model.references)
    rows = []
    for entry, text in zip(model.entries, texts):
        unit = sentence_unit(entry.text, corpus_unit)
        closeness = 100 * rouge_l(units(text, unit), units(entry.text, unit))
        rows.append((round(closeness, 6), entry.text, text, entry.id))
    rows.sort(key=lambda row: row[0])
    faulty = sum(row[0] < 100 for row in rows)
    worst = rows[: min(faulty, _EXAMPLES, (len(rows) + 1) // 2)]
    best = [row for row in reversed(rows[len(worst) :]) if row[0] > 0][:_EXAMPLES]
    for title, chosen, instead in (
        ("Best translations", best, "No other translation has a right word."),
        ("Worst translations", worst, "Every translation equals its reference."),
    ):
        page.heading(title)
        if chosen:
            page.table(["ROUGE-L", "reference", "translation", "clip"], chosen)
        else:
            page.paragraph(instead)


def _add_encoder_measures(page: Page, model: Evaluation) -> dict[str, Any]:
    measures = measure_encoder(model)
    cells = {f"CAD, layer {layer}": f"{cad:.4f}" for layer, cad in enumerate(measures.cad, 1)}
    cells["ASD"] = "needs `slt prepare teacher`" if measures.asd is None else f"{measures.asd:.4f}"
    page.heading("The encoder")
    page.table(list(cells), [list(cells.values())])
    page.definitions(explanations.ENCODER)
    return vars(measures)


def _add_clip(
    page: Page, model: Evaluation, index: int, outputs: Outputs, policy: str | None
) -> dict[str, Figure]:
    """Returns the figures that it added, by their kind."""
    entry = model.split.entries[index]
    frames = model.split.frames(index)
    title = f"{entry.id}: {entry.text}"
    page.heading(entry.id, level=3)
    page.definitions({"reference": entry.text, "translation": outputs.texts[index]})
    drawn = {}
    if len(frames) <= LONGEST_MAP:
        maps = attention_maps(model.translator.network, frames)
        drawn["attention"] = figures.attention_maps(maps, title)
        svg = figures.as_svg(drawn["attention"])
        page.figure(svg, f"attention maps of {entry.id}", explanations.ATTENTION)
    else:
        page.paragraph(f"Attention is drawn only for clips of up to {LONGEST_MAP:,} frames.")
    if policy:
        timeline = _timeline(model.translator, frames, outputs.words[index])
        drawn["timeline"] = figures.timeline(timeline, title)
        is_static = timeline.weights is None
        segments = explanations.STATIC_SEGMENTS if is_static else explanations.LEARNED_SEGMENTS
        svg = figures.as_svg(drawn["timeline"])
        page.figure(svg, f"timeline of {entry.id}", explanations.TIMELINE + segments)
    return drawn


def _timeline(translator: Translator, frames: np.ndarray, words: list[Word]) -> figures.Timeline:
    spec = translator.spec
    encoding = encode_clips(translator.network, [frames])
    assert encoding.segments is not None
    steps = np.arange(1, encoding.layout.rows + 1)
    frames_read = np.minimum(steps * spec.config.pool_frames, len(frames))
    ends = np.array([spec.corpus.features.time_ms(count) for count in frames_read]) / 1000
    closes = np.diff(encoding.segments[0].cpu().numpy()) > 0
    weights = None if encoding.weights is None else encoding.weights[0].cpu().numpy()
    timed_words = [(word.text, word.time_ms / 1000) for word in words]
    return figures.Timeline(ends, weights, ends[:-1][closes], timed_words)
