"""`slt tune`."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.arguments import add_user_dir_argument, comma_separated
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.metrics.quality import TITLES
from slt_fairseq.reports import tables


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, help="gets the winner as its default")
    add("--prepared", type=Path, required=True, metavar="DIR")
    add("--beams", type=comma_separated(int), default="1,2,3,5,10", help="default: %(default)s")
    add("--lenpens", type=comma_separated(float), default="0,1,2,3", help="default: %(default)s")
    add("--metric", choices=("bleu4", "rouge_l", "wer"), default="bleu4")
    add("--json", action="store_true")
    add_user_dir_argument(parser)


def run(args: Namespace) -> None:
    dev = Evaluation.open(args.checkpoint, args.prepared, "dev")
    spec, folder = dev.translator.spec, PreparedFolder(args.prepared)
    best, scores = dev.tune(args.beams, args.lenpens, args.metric)
    results = {"dev": scores[best]}
    if "test" in folder.split_names:
        test = replace(dev, split=folder.split("test"))
        results["test"] = test.scores(test.translations([spec.search(*best)])[0])
    Checkpoint(args.checkpoint).save(args.checkpoint, replace(spec, beam=best[0], lenpen=best[1]))
    if args.json:
        print(json.dumps({"beam": best[0], "lenpen": best[1], **results}, indent=1))
        return
    rows = [[*setting, scores[setting][args.metric]] for setting in scores]
    print(tables.render(["beam", "lenpen", f"dev {TITLES[args.metric]}"], rows, "markdown"))
    print(f"\n{args.checkpoint} now defaults to --beam {best[0]} --lenpen {best[1]:g}.")
    for split, result in results.items():
        print(
            f"{split}: "
            + ", ".join(f"{TITLES[key]} = {value:.2f}" for key, value in result.items())
        )
