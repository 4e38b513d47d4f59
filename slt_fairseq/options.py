"""Command-line options that `slt` and the SimulEval agent share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from slt_fairseq.errors import InputError


def comma_separated(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def numbers(text: str) -> list[Any]:  # argparse names the function in its error
        return [kind(part) for part in text.split(",")]

    return numbers


def add_user_dir_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--user-dir", metavar="DIR", help="a module with your own attentions or policies")


def add_search_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--beam", type=int, help="in a stream, for the words after the last frame (default: the model's)")
    parser.add_argument("--lenpen", type=float, help="GNMT length penalty; 0 is none (default: the model's)")


def add_decoding_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--waitk", type=int, metavar="K", help="stream: wait for K segments, then write a token for each")
    parser.add_argument("--policy", metavar="SPEC", help="stream by a policy, such as waitk:2,rate=2 or adaptive:0.2")
    add_search_arguments(parser)


def chosen_policy(args: Namespace) -> str | None:
    if args.waitk is not None and args.policy:
        raise InputError("give --waitk or --policy, not both.")
    return args.policy if args.waitk is None else f"waitk:{args.waitk}"
