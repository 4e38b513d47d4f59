"""The `slt` command. Each subcommand is a module with `add_arguments` and `run`."""

import importlib
import io
import keyword
import sys
from collections.abc import Sequence

from slt_fairseq import __version__
from slt_fairseq.cli.parser import CommandParser
from slt_fairseq.common.errors import exit_on_bad_input
from slt_fairseq.common.extensions import import_user_module
from slt_fairseq.common.notices import notices_on_standard_error

COMMANDS = {
    "extract": "turn videos or poses into cached features",
    "draw": "draw the key points that a model would get on a video",
    "prepare": "turn features and labels into a folder that fairseq-train reads",
    "train": "train a model on a prepared folder, with settings that suit it",
    "translate": "translate recordings into text or subtitles",
    "evaluate": "score a checkpoint on labelled clips, overall and by signer",
    "score": "score translations against references, and test differences between systems",
    "tune": "choose a checkpoint's search and policy on dev",
    "average": "average checkpoints",
    "analyze": "write a report on a checkpoint, with attention maps",
    "endless": "teach a checkpoint where sentences end, for uncut recordings",
    "score-stream": "score the translation of an uncut recording",
    "serve": "show live captions in a browser",
    "curve": "measure quality against latency over several k",
    "info": "describe a model or a prepared folder",
    "export": "write a model's weights alone, with a model card, to hand on",
    "import": "turn a model from SignJoey into a checkpoint and a recipe",
}


def build_parser(chosen: str | None) -> CommandParser:
    """Only the chosen command gets its options, since importing them all would slow start-up."""
    parser = CommandParser(prog="slt", description="Sign language translation with fairseq.")
    parser.add_argument("--version", action="version", version=f"slt-fairseq {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"{__name__}.{_module_name(name)}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    args = build_parser(argv[0] if argv else None).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as in the files we write
    with exit_on_bad_input(), notices_on_standard_error():
        if getattr(args, "user_dir", None):
            import_user_module(args.user_dir)
        args.run(args)


def _module_name(command: str) -> str:
    if keyword.iskeyword(command):
        return f"{command}_"
    return command.replace("-", "_")
