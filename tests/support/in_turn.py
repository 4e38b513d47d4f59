"""Running many of fairseq's commands in one process, which starts only once."""

import json
import re
import shlex

from support.commands import PLUGIN, ROOT, Result, run

SMALL_CORPUS = ROOT / "tests" / "released" / "v1" / "words"
SMALLEST = """
    --arch gaslt_small --embed-dim 16 --ffn-dim 16 --encoder-layers 1 --decoder-layers 1
    --criterion label_smoothed_kt --kt-weight 0 --optimizer adam_l2 --lr 0.003 --batch-size 8
    --max-update 2 --log-format json --cpu
"""
_MARK = "ended with status"
_PROGRAM = """
import importlib, json, os, sys
from support.commands import ENTRY_POINTS
for sys.argv in json.loads({commands!r}):
    module, function = ENTRY_POINTS[sys.argv[0]].split(":")
    status = 0
    try:
        getattr(importlib.import_module(module), function)()
    except SystemExit as stop:
        status = 1 if stop.code else 0
        print(stop.code, flush=True)
    except BaseException:
        status = 1
        sys.excepthook(*sys.exc_info())
    print("{mark}", status, flush=True)
sys.exit()
"""


def training(out, flags="", data=SMALL_CORPUS):
    """The command for the quickest training there is."""
    return ["fairseq-train", data, *PLUGIN, "--save-dir", out, *shlex.split(f"{SMALLEST} {flags}")]


def using(command, checkpoint, flags="", data=SMALL_CORPUS):
    return [f"fairseq-{command}", data, *PLUGIN, "--path", checkpoint, *shlex.split(flags)]


def run_in_turn(*commands, prelude=""):
    listed = json.dumps([list(map(str, command)) for command in commands])
    output = run("slt", prelude=prelude + _PROGRAM.format(commands=listed, mark=_MARK)).ok()
    *parts, _ = re.split(rf"{_MARK} (\d)\n", output)
    assert len(parts) == 2 * len(commands), output[-4000:]
    return [Result(int(status), text) for text, status in zip(parts[::2], parts[1::2])]
