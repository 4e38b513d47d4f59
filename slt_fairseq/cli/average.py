"""`slt average`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError, located


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoints", type=Path, nargs="+", metavar="CKPT", help="from one run")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--overwrite", action="store_true")


def run(args: Namespace) -> None:
    if args.out.exists() and not args.overwrite:
        raise InputError(f"{args.out} already exists. Choose another --out, or pass --overwrite.")
    first, *others = checkpoints = [Checkpoint(path) for path in args.checkpoints]
    for other in others:
        with located(f"{other.path} does not match {first.path}"):
            other.spec.corpus.require_same_interface(first.spec.corpus)
            if (other.spec.config, other.spec.sizes) != (first.spec.config, first.spec.sizes):
                raise InputError("it is another model.")
    weights = first.state["model"]
    for name, value in weights.items():
        if value.is_floating_point():
            weights[name] = (
                torch.stack([each.state["model"][name].double() for each in checkpoints])
                .mean(0)
                .to(value)
            )
    first.state.pop("last_optimizer_state", None)  # it belongs to none of the averaged weights
    first.save(args.out, first.spec)
    print(f"Averaged {len(checkpoints)} checkpoints into {args.out}")
