#!/usr/bin/env python
"""Time slt-fairseq beside its baselines, taking turns. A ratio is the baseline's time over ours."""

import argparse
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

from slt_fairseq.reports import tables

HERE = Path(__file__).resolve().parent


def machine(threads: int) -> dict[str, Any]:
    import torch

    from slt_fairseq.tasks.hardware import has_native_bfloat16

    info = Path("/proc/cpuinfo")
    names = (
        [
            line.partition(": ")[2]
            for line in info.read_text().split("\n")
            if line.startswith("model name")
        ]
        if info.exists()
        else []
    )
    return {
        "cpu": names[0] if names else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "native_bfloat16": has_native_bfloat16(torch.device("cpu")),
        "threads": threads,
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }


def row(result: dict[str, Any]) -> list[str]:
    sides = [result[side] for side in ("ours", "baseline") if side in result]
    times = [
        f"{side['median']:.3g} s" if side["median"] >= 1 else f"{1000 * side['median']:.3g} ms"
        for side in sides
    ]
    ratio = (
        "{median:.2f} ({least:.2f}–{most:.2f})".format(**result["ratio"])
        if "ratio" in result
        else ""
    )
    memory = " / ".join(f"{side['megabytes']:.0f}" for side in sides)
    return [result["case"], *[*times, ""][:2], ratio, memory, result["note"]]


def main() -> None:
    from benchmarks.cases import GROUPS
    from benchmarks.workloads import SHAPES, Workloads

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    add("--sizes", nargs="+", choices=SHAPES, default=list(SHAPES))
    add("--repeats", type=int, default=3)
    add("--threads", type=int, default=1)
    add(
        "--work",
        type=Path,
        default=Path("runs/benchmark"),
        help="keeps the corpora and models (4 GB)",
    )
    add(
        "--checkpoint",
        type=Path,
        help="for the groups endless and policy: a model that has been through `slt endless`",
    )
    add(
        "--recording",
        type=Path,
        help="for the same: an uncut .npy recording of at least ten minutes",
    )
    add("--policy", help="for the group policy")
    add("--json", action="store_true")
    args = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(args.threads)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), str(HERE.parent)])
    work, results = Workloads(args.work.resolve()), []
    for name in args.only:
        for result in GROUPS[name](work, args):
            results.append(result)
            print(" | ".join(row(result)), file=sys.stderr, flush=True)
    if args.json:
        print(json.dumps({"machine": machine(args.threads), "results": results}, indent=1))
        return
    print(", ".join(f"{key}: {value}" for key, value in machine(args.threads).items()) + "\n")
    header = ["case", "ours", "baseline", "ratio (range)", "peak MB", "note"]
    print(tables.render(header, list(map(row, results)), "markdown"))


if __name__ == "__main__":
    main()
