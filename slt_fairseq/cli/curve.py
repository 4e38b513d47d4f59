"""`slt curve`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slt_fairseq.common.arguments import add_search_arguments, add_user_dir_argument
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.decoding.policies import parse_lags, parse_policy
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.metrics.quality import TITLES
from slt_fairseq.reports import figures, tables
from slt_fairseq.simul.scorers import LATENCIES

_QUALITIES = ("bleu4", "rouge_l", "wer")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoints", type=Path, nargs="+", metavar="CKPT", help="one curve each")
    add("--prepared", type=Path, required=True, metavar="DIR")
    add("--split", default="test")
    add("--waitk", metavar="K,K,…", help="default: 1,3,5,7, unless --policy is given")
    add("--policy", nargs="+", default=[], metavar="SPEC", help="such as adaptive:0.1 adaptive:0.3")
    add(
        "--offline",
        type=Path,
        metavar="CKPT",
        help="the reference line (default: the first model, on whole clips)",
    )
    add("--quality", choices=_QUALITIES, default="bleu4", help="the plot's vertical axis")
    add("--latency", choices=LATENCIES, default="AL", help="its horizontal axis")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets curve.tsv, curve.png and curve.pdf",
    )
    add_search_arguments(parser)
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    lags = parse_lags(args.waitk or "1,3,5,7") if args.waitk or not args.policy else []
    policies = [*(f"waitk:{k}" for k in lags), *args.policy]
    models = {
        str(path): Evaluation.open(path, args.prepared, args.split) for path in args.checkpoints
    }
    offline_path = args.offline or args.checkpoints[0]
    offline = Evaluation.open(offline_path, args.prepared, args.split)
    for policy in map(parse_policy, policies):  # refuse a bad one before the long work
        for model in models.values():
            model.translator.stream(None, policy, args.beam, args.lenpen)
    if args.out.is_file():
        raise InputError(f"--out {args.out} must be a folder.")

    rows: list[list[tables.Cell]] = []
    curves: dict[str, list[figures.Point]] = {}
    for name, model in models.items():
        for spec in policies:
            scores = model.stream_scores(spec, args.beam, args.lenpen)
            rows.append([name, spec, *(scores[key] for key in (*_QUALITIES, *LATENCIES, "empty"))])
            kind, _, setting = spec.partition(":")
            curves.setdefault(f"{name}, {kind}", []).append(
                (scores[args.latency], scores[args.quality], setting)
            )
    whole = offline.scores(
        offline.translations([offline.translator.spec.search(args.beam, args.lenpen)])[0]
    )
    rows.append(
        [
            str(offline_path),
            "offline",
            *(whole[key] for key in _QUALITIES),
            *[""] * (len(LATENCIES) + 1),
        ]
    )

    header = ["model", "policy", *(TITLES[key] for key in _QUALITIES), *LATENCIES, "empty"]
    write_lines(args.out / "curve.tsv", [tables.render(header, rows, "tsv")])
    latency = args.latency if args.latency == "AP" else f"{args.latency} (ms)"
    plot = figures.quality_against_latency(
        curves, {f"{offline_path}, offline": whole[args.quality]}, latency, TITLES[args.quality]
    )
    for ending in ("png", "pdf"):
        figures.save(plot, args.out / f"curve.{ending}")
    print(tables.render(header, rows, "markdown"))
