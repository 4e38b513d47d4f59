"""Training and start-up against stock fairseq, and how cost grows with the input."""

import shutil
import statistics
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch

from benchmarks.measuring import Results, Sample, Worker, command, compare, timed
from benchmarks.streaming import AGENT, simuleval
from benchmarks.workloads import PLUGINS, SIDES, Workloads
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.config import NetworkConfig
from slt_fairseq.nn.gloss_attention import GlossAttention
from slt_fairseq.nn.layout import Layout

_WARM_UP = 4  # updates that are not timed


def training(work: Workloads, args: Namespace) -> Results:
    for size in args.sizes:
        count = 8 if size == "paper" and not torch.cuda.is_available() else 40
        commands = [work.train_command(side, size, work.corpus()) for side in SIDES]
        timers = [partial(_update, work, words, count) for words in commands]
        yield compare(f"fairseq-train, {size}, an update", args.repeats, *timers)


def _update(work: Workloads, words: list[Any], count: int) -> Sample:
    """The mean time of an update of fairseq-train, from when its log lines arrive."""
    flags = f"--max-update {_WARM_UP + count} --no-save --save-dir"
    sample = command(*words, flags, work.folder / "unused")
    times = [when for when, line in sample.lines if '"update":' in line]
    durations = [later - earlier for earlier, later in pairwise(times[_WARM_UP - 1 :])]
    sample.seconds = statistics.mean(durations)
    return sample


def startup(work: Workloads, args: Namespace) -> Results:
    """Whole commands with next to no work to do."""
    corpus = work.corpus()
    brief = ["--batch-size 1 --max-update 1 --no-save --save-dir", work.folder / "unused"]
    commands = [[*work.train_command(side, "small", corpus), *brief] for side in SIDES]
    timers = [partial(command, *words) for words in commands]
    yield compare("start-up of fairseq-train", args.repeats, *timers)

    timers = []
    for side in SIDES:
        flags = [*PLUGINS[side], "--gen-subset dev --beam 1 --quiet --path"]
        model = work.trained(side, "small")
        timers.append(partial(command, "fairseq-generate", corpus, *flags, model))
    yield compare("start-up of fairseq-generate", args.repeats, *timers)

    text = work.folder / "text.txt"
    text.write_text("a b c\n")
    model = work.trained("ours", "small")
    alone = {
        "simuleval": partial(simuleval, work, AGENT, 1),
        "slt translate": partial(command, "slt translate", model, work.clip(45)),
        "slt prepare": partial(command, *work.prepare_command(1, work.folder / "one")),
        "slt score": partial(command, "slt score --hyp", text, "--ref", text),
    }
    for name, timer in alone.items():
        yield compare(f"start-up of {name}", args.repeats, timer)


def scaling(work: Workloads, args: Namespace) -> Results:
    """The baseline is our own code on ten times the input, so the ratio is the growth."""
    with Worker() as worker:
        short, long = (worker.call(_gloss_attention_bytes, frames) for frames in (400, 4000))
        timers = [worker.timer(_gloss_attention_seconds, frames) for frames in (400, 4000)]
        name = "gloss attention, both passes, 400 against 4,000 frames"
        note = f"its tensors grow {long / short:.1f} times"
        yield compare(name, args.repeats, *timers, note=note)

    def prepare(count: int) -> Sample:
        shutil.rmtree(work.folder / "scratch", ignore_errors=True)
        return command(*work.prepare_command(count, work.folder / "scratch"))

    counts = (640, 6400)
    timers = [partial(prepare, count) for count in counts]
    yield compare("slt prepare table, 640 against 6,400 clips", args.repeats, *timers)
    commands = [work.train_command("ours", "small", work.corpus(count)) for count in counts]
    timers = [partial(_update, work, words, 196) for words in commands]
    yield compare("fairseq-train, small, 640 against 6,400 clips", 1, *timers)


def _gloss_attention(frames: int) -> Callable[[], None]:
    module = GlossAttention(NetworkConfig(), 0.0)
    x = torch.randn(frames, 512, requires_grad=True)
    return lambda: module(x, Layout([frames], x.device), Sight()).sum().backward()


def _gloss_attention_seconds(frames: int) -> float:
    return timed(_gloss_attention(frames))


def _gloss_attention_bytes(frames: int) -> int:
    """The peak of the tensors made in a forward and backward pass."""
    step = _gloss_attention(frames)
    with torch.profiler.profile(profile_memory=True) as profile:
        step()
    events = profile.profiler.kineto_results.events()
    allocations = [event for event in events if event.name() == "[memory]"]
    allocations.sort(key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in allocations))
