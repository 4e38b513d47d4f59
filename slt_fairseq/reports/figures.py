"""The papers' figures."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from slt_fairseq.common.files import staged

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


@_style
def save(figure: Figure, path: Path) -> None:
    with staged(path) as draft:
        figure.savefig(draft, format=path.suffix[1:], dpi=130)


@_style
def as_svg(figure: Figure) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(data, format="svg")
    return data.getvalue()


Point = tuple[float, float, str]  # latency, quality, label


@_style
def quality_against_latency(
    curves: Mapping[str, Sequence[Point]], offline: Mapping[str, float], latency: str, quality: str
) -> Figure:
    figure = Figure((7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    lines = []
    for points in curves.values():
        xs, ys, _ = zip(*sorted(points))
        lines += axes.plot(xs, ys, marker="o")
        for x, y, label in points:
            color = lines[-1].get_color()
            axes.annotate(
                label, (x, y), (4, -11), textcoords="offset points", fontsize=7.5, color=color
            )
    for value, dashes in zip(offline.values(), ("--", ":", "-.") * len(offline)):
        lines.append(axes.axhline(value, color="0.35", linestyle=dashes, linewidth=1.2))
    axes.set(xlabel=latency, ylabel=quality)
    axes.margins(x=0.09, y=0.1)
    axes.grid(alpha=0.25)
    axes.legend(lines, [*curves, *offline], fontsize=8.5)
    return figure


@_style
def attention_maps(maps: Sequence[np.ndarray], title: str) -> Figure:
    """maps: one (frames, frames) a layer."""
    figure = Figure((3.3 * len(maps) + 0.4, 3.6), layout="constrained")
    for layer, (axes, weights) in enumerate(
        zip(figure.subplots(1, len(maps), squeeze=False)[0], maps), 1
    ):
        axes.imshow(weights, cmap="viridis", interpolation="nearest", vmin=0)
        axes.locator_params(integer=True)
        axes.set(
            title=f"layer {layer}", xlabel="frame attended to", ylabel="frame" if layer == 1 else ""
        )
    figure.suptitle(title, fontsize=9)
    return figure


@_style
def timeline(
    ends: np.ndarray,
    weights: np.ndarray | None,
    boundaries: np.ndarray,
    words: Sequence[tuple[str, float]],
    title: str,
) -> Figure:
    """ends: the second at which each step exists. boundaries: seconds. words: texts with their seconds."""
    figure = Figure((9, 3 + 0.16 * len(words)), layout="constrained")
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(1.6, 0.8 + 0.16 * len(words)))
    if weights is not None:
        top.bar(
            ends,
            weights,
            -0.9 * np.diff(ends, prepend=0).clip(max=np.median(np.diff(ends, prepend=0))),
            align="edge",
        )
    top.set(
        ylabel="weight" if weights is not None else "static segments",
        xlim=(0, ends[-1] * 1.25),
        ylim=(0, 1),
    )
    top.set_title(title, fontsize=9)
    for axes in (top, bottom):
        axes.vlines(
            boundaries,
            0,
            1,
            transform=axes.get_xaxis_transform(),
            color="tab:red",
            linewidth=0.8,
            alpha=0.6,
        )
    for row, (text, second) in enumerate(words):
        bottom.plot(second, row, "k.")
        bottom.annotate(text, (second, row), (5, -3), textcoords="offset points", fontsize=8.5)
    bottom.set(
        xlabel="seconds (red lines: segment boundaries)", ylabel="committed words", yticks=[]
    )
    bottom.set_ylim(len(words), -1)
    return figure
