"""Quality against latency, as `slt curve` measures and draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.evaluation.scoring import Location
from slt_fairseq.metrics.quality import TITLES
from slt_fairseq.reports import figures, tables
from slt_fairseq.reports.folder import results_folder
from slt_fairseq.simul.scorers import LATENCIES

QUALITIES = ("bleu4", "rouge_l", "wer")
DEFAULT_POLICIES = ("waitk:1", "waitk:3", "waitk:5", "waitk:7")
_COLUMNS = (*QUALITIES, *LATENCIES, "empty")
_RESULTS = ("curve.tsv", "curve.png", "curve.pdf")


@dataclass(frozen=True)
class CurvePoint:
    model: str
    policy: str  # "offline" for the reference line
    scores: dict[str, float]


@dataclass(frozen=True)
class Curve:
    streams: list[CurvePoint]
    offline: CurvePoint
    warning: str | None

    def table(self, form: str = "markdown") -> str:
        header = ["model", "policy", *(TITLES.get(key, key) for key in _COLUMNS)]
        rows: list[list[tables.Cell]] = []
        for point in [*self.streams, self.offline]:
            rows.append([point.model, point.policy, *(point.scores.get(k, "") for k in _COLUMNS)])
        if self.warning and form == "tsv":
            header.append("warning")
            rows = [[*row, self.warning] for row in rows]
        return tables.render(header, rows, form)


def draw_curve(
    checkpoints: Sequence[Location],
    prepared: Location,
    out: Location,
    *,
    policies: Sequence[str] = DEFAULT_POLICIES,
    split: str = "test",
    offline: Location | None = None,
    quality: str = "bleu4",
    latency: str = "AL",
    beam: int | None = None,
    lenpen: float | None = None,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> Curve:
    """Stream a split under each policy, and write curve.tsv, curve.png and curve.pdf into `out`.

    offline: the model of the reference line, on whole clips; by default the first checkpoint.
    quality, latency: the plot's axes, from QUALITIES and LATENCIES.
    """
    if quality not in QUALITIES or latency not in LATENCIES:
        raise InputError(f"the axes must be one of {QUALITIES} and one of {LATENCIES}.")
    with results_folder(Path(out), _RESULTS, overwrite) as draft:
        offline = offline or checkpoints[0]
        models = {}
        for name in dict.fromkeys(map(str, [*checkpoints, offline])):
            models[name] = Evaluation.open(name, prepared, split, device, precision)
        runs = [(str(path), policy) for path in checkpoints for policy in policies]
        for name, policy in runs:  # refuse a bad one before the long work
            models[name].translator.stream(policy=policy, beam=beam, lenpen=lenpen)

        streams = []
        for name, policy in runs:
            scores = models[name].stream_scores(policy, beam, lenpen)
            streams.append(CurvePoint(name, policy, scores))
        reference = models[str(offline)]
        scores = reference.scores(reference.run(beam=beam, lenpen=lenpen).texts)
        curve = Curve(streams, CurvePoint(str(offline), "offline", scores), reference.warning)
        _write(curve, draft, quality, latency)
    return curve


def _write(curve: Curve, folder: Path, quality: str, latency: str) -> None:
    lines: dict[str, list[figures.Point]] = {}
    for point in curve.streams:
        kind, _, setting = point.policy.partition(":")
        line = lines.setdefault(f"{point.model}, {kind}", [])
        line.append((point.scores[latency], point.scores[quality], setting))
    offline = {f"{curve.offline.model}, offline": curve.offline.scores[quality]}
    latency_title = latency if latency == "AP" else f"{latency} (ms)"
    plot = figures.quality_against_latency(
        lines, offline, latency_title, TITLES[quality], curve.warning
    )
    write_lines(folder / "curve.tsv", [curve.table("tsv")])
    figures.save(plot, folder / "curve.png")
    figures.save(plot, folder / "curve.pdf")
