#!/usr/bin/env python
"""Time slt-fairseq beside its baselines, taking turns. A ratio is the baseline's time over ours."""

import argparse
import json
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import torch

from benchmarks import commands, streaming, training, translating, video
from benchmarks.measuring import Result
from benchmarks.workloads import SHAPES, Workloads
from slt_fairseq.reports import tables

HERE = Path(__file__).resolve().parent
# Each group of cases, and the options that it cannot run without.
GROUPS = {
    "training": (training.training, ()),
    "decoding": (translating.decoding, ()),
    "generate": (translating.generate, ()),
    "ctranslate2": (translating.ctranslate2, ()),
    "streaming": (streaming.streaming, ()),
    "streams": (streaming.streams, ()),
    "scaling": (training.scaling, ()),
    "startup": (training.startup, ()),
    "commands": (commands.commands, ()),
    "video": (video.video, ("videos",)),
    "endless": (streaming.endless, ("checkpoint", "recording")),
    "policy": (streaming.policy, ("checkpoint", "recording", "policy")),
}


def machine(threads: int) -> dict[str, Any]:
    from slt_fairseq.tasks.hardware import has_native_bfloat16

    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return {
        "cpu": names[0] if names else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "native_bfloat16": has_native_bfloat16(torch.device("cpu")),
        "threads": threads,
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{1000 * seconds:.3g} ms"


def row(result: Result) -> list[str]:
    ours = result["ours"]
    memory = f"{ours['megabytes']:.0f}"
    baseline = ""
    ratio = ""
    if "baseline" in result:
        baseline = duration(result["baseline"]["median"])
        ratio = "{median:.2f} ({least:.2f}–{most:.2f})".format(**result["ratio"])
        memory += f" / {result['baseline']['megabytes']:.0f}"
    return [result["case"], duration(ours["median"]), baseline, ratio, memory, result["note"]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="groups of cases")
    add("--sizes", nargs="+", choices=SHAPES, default=list(SHAPES), help="sizes of model")
    add("--repeats", type=int, default=3, help="turns for each side")
    add("--threads", type=int, default=1, help="threads for each side")
    add("--work", type=Path, default="runs/benchmark", help="keeps the corpora and models (4 GB)")
    add("--videos", type=Path, nargs="+", help="for video and commands: recordings of signing")
    add("--signjoey", type=Path, help="for the group commands: a model folder to import")
    add("--checkpoint", type=Path, help="for endless and policy: a model that finds sentences")
    add("--recording", type=Path, help="for the same: an uncut .npy of at least ten minutes")
    add("--policy", help="for the group policy, such as adaptive:0.05")
    add("--json", action="store_true", help="print the results for programs")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    # These govern the processes that are timed.
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    os.environ["MKL_NUM_THREADS"] = str(args.threads)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    paths = [str(HERE), str(HERE.parent), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    work = Workloads(args.work.resolve())
    results = []
    for name in args.only:
        group, needs = GROUPS[name]
        missing = [f"--{option}" for option in needs if not getattr(args, option)]
        if missing:
            print(f"{name} is left out: it needs {' and '.join(missing)}", file=sys.stderr)
            continue
        for result in group(work, args):
            results.append(result)
            print(" | ".join(row(result)), file=sys.stderr, flush=True)

    hardware = machine(args.threads)
    if args.json:
        print(json.dumps({"machine": hardware, "results": results}, indent=1))
        return
    print(", ".join(f"{key}: {value}" for key, value in hardware.items()) + "\n")
    header = ["case", "ours", "baseline", "ratio (range)", "peak MB", "note"]
    print(tables.render(header, list(map(row, results)), "markdown"))


if __name__ == "__main__":
    main()
