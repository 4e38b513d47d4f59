"""The papers' figures."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from slt_fairseq.common.files import staged

Point = tuple[float, float, str]  # latency, quality, label

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Microsoft YaHei",
    "PingFang SC",
)
_INSTALLED = [name for name in _CHINESE_FONTS if name in font_manager.get_font_names()]
# Users' text is never mathematics, and in a page it is left to the browser's fonts.
_style = matplotlib.rc_context(
    {
        "font.family": ["DejaVu Sans", *_INSTALLED, "sans-serif"],
        "text.parse_math": False,
        "svg.fonttype": "none",
    }
)
_TITLE_CHARACTERS_AN_INCH = 13
_MAPS_IN_A_ROW = 3
_BRIGHTEST = 95  # percentile of the rows' largest weights; a lone peak would darken all else


@dataclass(frozen=True)
class Timeline:
    """What a stream did with one clip. Times are in seconds."""

    step_ends: np.ndarray  # (steps,), when each step exists
    weights: np.ndarray | None  # (steps,), the boundary predictor's; None for static segments
    boundaries: np.ndarray  # (segments - 1,)
    words: Sequence[tuple[str, float]]


@_style
def save(figure: Figure, path: Path) -> None:
    with staged(path) as draft, draft.open("wb") as file:
        figure.savefig(file, format=path.suffix[1:], dpi=130)


@_style
def as_svg(figure: Figure) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(data, format="svg")
    return data.getvalue()


@_style
def quality_against_latency(
    curves: Mapping[str, Sequence[Point]],
    offline: Mapping[str, float],
    latency: str,
    quality: str,
    note: str | None = None,
) -> Figure:
    """A line for each curve, and a level one for each offline score. The rest are titles."""
    figure = Figure((7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    lines = []
    for points in curves.values():
        latencies, qualities, _ = zip(*sorted(points))
        [line] = axes.plot(latencies, qualities, marker="o")
        lines.append(line)
        for x, y, label in points:
            _label(axes, label, (x, y), (4, -11), fontsize=7.5, color=line.get_color())
    for score, dashes in zip(offline.values(), itertools.cycle(("--", ":", "-."))):
        lines.append(axes.axhline(score, color="0.35", linestyle=dashes, linewidth=1.2))
    axes.set(xlabel=latency, ylabel=quality)
    axes.margins(x=0.09, y=0.1)
    axes.grid(alpha=0.25)
    axes.legend(lines, [*curves, *offline], fontsize=8.5)
    if note:
        _set_title(figure, note)
    return figure


@_style
def attention_maps(maps: Sequence[np.ndarray], title: str) -> Figure:
    """maps: one (steps, steps) a layer. They share a colour scale."""
    columns = min(len(maps), _MAPS_IN_A_ROW)
    rows = -(-len(maps) // columns)
    figure = Figure((3.2 * columns + 1.6, 3.2 * rows + 0.7), layout="constrained")
    peaks = np.concatenate([weights.max(1) for weights in maps])
    scale = PowerNorm(0.5, 0, np.percentile(peaks, _BRIGHTEST))
    for layer, weights in enumerate(maps, 1):
        axes = figure.add_subplot(rows, columns, layer)
        image = axes.imshow(weights, cmap="viridis", interpolation="nearest", norm=scale)
        axes.locator_params(integer=True)
        axes.set(title=f"layer {layer}", xlabel="step looked at", ylabel="step that looks")
    figure.colorbar(image, ax=figure.axes, label="share of attention", extend="max", shrink=0.85)
    _set_title(figure, title)
    return figure


@_style
def timeline(clip: Timeline, title: str) -> Figure:
    """The words of a stream at their times, under the weights that closed its segments."""
    heights = [1.0 + 0.18 * len(clip.words)]
    if clip.weights is not None:
        heights.insert(0, 1.4)
    figure = Figure((7.5, 1.2 + sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    if clip.weights is not None:
        _draw_weights(panels[0], clip.step_ends, clip.weights)
    for axes in panels:
        for boundary in clip.boundaries:
            axes.axvline(boundary, color="tab:red", linewidth=0.8, alpha=0.6)
        axes.axvline(clip.step_ends[-1], color="0.3", linewidth=0.8, linestyle="--")
    _draw_words(panels[-1], clip.words)
    panels[-1].set(
        xlabel="seconds (red: a segment closes; dashed: the clip ends)",
        xlim=(0, clip.step_ends[-1] * 1.25),
    )
    _set_title(figure, title)
    return figure


def _draw_weights(axes: Axes, ends: np.ndarray, weights: np.ndarray) -> None:
    durations = np.diff(ends, prepend=0)
    widths = durations.clip(max=np.median(durations))  # the first step also waits for its window
    axes.bar(ends, weights, -0.9 * widths, align="edge")
    axes.set(ylabel="weight", ylim=(0, 1))


def _draw_words(axes: Axes, words: Sequence[tuple[str, float]]) -> None:
    for row, (text, second) in enumerate(words):
        axes.plot(second, row, "k.")
        _label(axes, text, (second, row), (5, -3), fontsize=8.5, color="black")
    axes.set(ylabel="words written", yticks=[], ylim=(len(words), -1))


def _label(
    axes: Axes,
    text: str,
    point: tuple[float, float],
    offset: tuple[int, int],
    fontsize: float,
    color: Any,
) -> None:
    axes.annotate(text, point, offset, textcoords="offset points", fontsize=fontsize, color=color)


def _set_title(figure: Figure, title: str) -> None:
    width = int(_TITLE_CHARACTERS_AN_INCH * figure.get_figwidth())
    figure.suptitle(textwrap.fill(title, width, max_lines=3, placeholder=" …"), fontsize=9)
