"""`slt train`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from slt_fairseq.cli.parser import SETTING
from slt_fairseq.recipes import packaged_recipes


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prepared", type=Path, metavar="DIR", help="a folder made by `slt prepare`")
    changes = add(
        "changes",
        nargs="+",
        default=[],
        metavar=SETTING,
        help="settings that overrule the recipe's, such as model.dropout=0.3 or common.seed=2",
    )
    changes.required = False  # with nargs="*", argparse would not take them after an option
    add("--out", type=Path, required=True, metavar="MODEL", help="the folder that gets model.pt")
    add("--live", action="store_true", help="train a model that translates during the signing")
    add("--from", dest="start", type=Path, metavar="CKPT", help="fine-tune this checkpoint")
    add("--minutes", type=float, metavar="N", help="make the training take about this long")
    add("--recipe", choices=packaged_recipes(), help="this recipe, in place of the rules' choice")
    add("--device", default="auto", help="cpu, cuda or cuda:1 (default: a GPU if there is one)")
    add("--overwrite", action="store_true", help="start anew, in place of the training in MODEL")
    parser.epilog = "example: slt train data --out model"


def run(args: Namespace) -> None:
    from slt_fairseq.training import train
    from slt_fairseq.training.settings import parse_changes

    train(
        args.prepared,
        args.out,
        live=args.live,
        start=args.start,
        minutes=args.minutes,
        changes=parse_changes(args.changes),
        recipe=args.recipe,
        device=args.device,
        overwrite=args.overwrite,
        report=partial(print, flush=True),
    )
