"""`slt analyze`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_user_dir_argument,
    chosen_policy,
)
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.evaluation.prepared_split import LONGEST_MAP, Evaluation
from slt_fairseq.metrics import quality
from slt_fairseq.metrics.counts import rouge_l
from slt_fairseq.metrics.units import units
from slt_fairseq.reports import figures
from slt_fairseq.reports.page import Page
from slt_fairseq.reports.tables import Cell

_EXAMPLES = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path)
    add("--prepared", type=Path, required=True, metavar="DIR")
    add("--split", default="dev")
    add(
        "--clip",
        action="append",
        metavar="ID",
        help="a clip to draw; may be repeated (default: three of middling length)",
    )
    add("--figures", choices=("png", "pdf"), default="png")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets report.html, analysis.json and the figures",
    )
    add_decoding_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    model = Evaluation.open(args.checkpoint, args.prepared, args.split)
    drawn = _chosen_clips(model, args.clip)
    policy = chosen_policy(args) or ("waitk:3" if model.translator.spec.simultaneous else None)
    if policy:
        texts = list(map(model.translator.join, model.streams(policy, args.beam, args.lenpen)))
    else:
        [texts] = model.translations([model.translator.spec.search(args.beam, args.lenpen)])
    page = Page(f"{args.checkpoint.name} on {args.split}")
    results = _add_scores(page, model, texts, policy) | _add_encoder_measures(page, model)
    page.section(
        "Figures",
        "Attention is averaged over heads. Gloss attention's weights are shared between neighbouring frames.",
    )
    for number, index in enumerate(drawn, 1):
        for kind, figure in _figures(model, index, policy, args).items():
            page.image(figures.as_svg(figure), f"{kind} of {model.split.entries[index].id}")
            figures.save(figure, args.out / f"{kind}-{number}.{args.figures}")
    _add_examples(page, model, texts)
    write_lines(args.out / "analysis.json", [json.dumps(results, indent=1)])
    write_lines(args.out / "report.html", [page.html()])
    print(f"Wrote {args.out / 'report.html'}")


def _chosen_clips(model: Evaluation, ids: list[str] | None) -> list[int]:
    if ids is None:
        order = np.argsort(model.split.lengths, kind="stable")
        return list(dict.fromkeys(int(order[int(share * len(order))]) for share in (0.4, 0.6, 0.8)))
    indices = {entry.id: index for index, entry in enumerate(model.split.entries)}
    if missing := [name for name in ids if name not in indices]:
        raise InputError(f"the {model.split.name} split has no clip {missing[0]!r}.")
    return [indices[name] for name in ids]


def _add_scores(
    page: Page, model: Evaluation, texts: list[str], policy: str | None
) -> dict[str, Any]:
    references, entries = model.split.texts, model.split.entries
    report = quality.score(texts, references)
    how = f"streamed under {policy}" if policy else "translated whole"
    page.section(
        "Scores",
        f"{report.sentences} clips, {how} and scored by {report.unit}; {report.empty} came out empty.",
    )
    page.table(list(quality.TITLES.values()), [list(report.scores.values())])
    lengths = [len(units(text, report.unit)) for text in references]
    step = max(5, 5 * round(max(lengths) / 30))
    bins = [(length - 1) // step * step for length in lengths]
    groupings = {
        "signer": [entry.signer for entry in entries],
        "sign language": [entry.language for entry in entries],
        "reference length": [f"{low + 1:04}–{low + step}" for low in bins],
    }
    for title, labels in groupings.items():
        if any(labels):
            groups = quality.score_groups(texts, references, labels, report.unit)
            names = [
                label.lstrip("0") if title == "reference length" else label or "not given"
                for label in groups
            ]
            page.section(f"By {title}")
            rows: list[list[Cell]] = [
                [name, part.sentences, *part.scores.values()]
                for name, part in zip(names, groups.values())
            ]
            page.table([title, "clips", *quality.TITLES.values()], rows)
    return report.to_plain()


def _add_encoder_measures(page: Page, model: Evaluation) -> dict[str, Any]:
    cad, asd = model.encoder_measures()
    page.section(
        "The encoder",
        "CAD is 1 for attention on the diagonal and about 0.67 for uniform attention. "
        "ASD is how far the similarities between clips lie from those between their sentences; lower is closer.",
    )
    shown = "needs `slt prepare teacher`" if asd is None else f"{asd:.4f}"
    page.table(
        [*(f"CAD, layer {n}" for n in range(1, len(cad) + 1)), "ASD"],
        [[*(f"{x:.4f}" for x in cad), shown]],
    )
    return {"cad": cad, "asd": asd}


def _figures(
    model: Evaluation, index: int, policy: str | None, args: Namespace
) -> dict[str, Figure]:
    name, frames, spec = (
        model.split.entries[index].id,
        model.split.frames(index),
        model.translator.spec,
    )
    drawn = (
        {"attention": figures.attention_maps(model.attention_maps(index), name)}
        if len(frames) <= LONGEST_MAP
        else {}
    )
    if policy:
        encoding = encode_clips(model.translator.network, [frames])
        assert encoding.segments is not None
        counts = np.minimum(
            np.arange(1, encoding.layout.rows + 1) * spec.config.pool_frames, len(frames)
        )
        ends = np.array([spec.corpus.features.time_ms(count) for count in counts]) / 1000
        boundaries = ends[:-1][np.diff(encoding.segments[0].cpu().numpy()) > 0]
        weights = None if encoding.weights is None else encoding.weights[0].cpu().numpy()
        words = model.translator.stream(None, policy, args.beam, args.lenpen, endless=False).replay(
            frames
        )
        drawn["timeline"] = figures.timeline(
            ends, weights, boundaries, [(w.text, w.time_ms / 1000) for w in words], name
        )
    return drawn


def _add_examples(page: Page, model: Evaluation, texts: list[str]) -> None:
    unit = quality.unit_of(model.split.texts)
    rows = [
        (
            100 * rouge_l(units(text, unit), units(entry.text, unit)),
            entry.id,
            entry.text,
            text,
        )
        for entry, text in zip(model.split.entries, texts)
    ]
    rows.sort(key=lambda row: -row[0])
    for title, chosen in (("Best", rows[:_EXAMPLES]), ("Worst", rows[::-1][:_EXAMPLES])):
        page.section(f"{title} translations")
        page.table(["ROUGE-L", "clip", "reference", "translation"], chosen)
