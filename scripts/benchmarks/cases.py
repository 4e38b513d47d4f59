"""The groups of cases. Each yields results as they are measured."""

import re
import shutil
import statistics
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from benchmarks import calls
from benchmarks.measuring import Sample, Worker, command, compare
from benchmarks.workloads import PLUGINS, Workloads

Results = Iterator[dict[str, Any]]
SIDES = ("ours", "stock")


def _update(words: list[Any], warm_up: int, count: int) -> Sample:
    """The mean time of an update of fairseq-train, from when its log lines arrive."""
    sample = command(
        *words,
        "--max-update",
        warm_up + count,
        "--no-save",
        "--save-dir",
        words[1].parent / "unused",
    )
    times = [when for when, line in sample.lines if '"update":' in line][warm_up - 1 :]
    sample.seconds = statistics.mean(later - earlier for earlier, later in pairwise(times))
    return sample


def training(work: Workloads, args: Namespace) -> Results:
    for size in args.sizes:
        ours, stock = (work.train_command(side, size, work.corpus()) for side in SIDES)
        # Ours compiles a kernel for each new shape in its first updates; stock has nothing to warm.
        count = 8 if size == "paper" else 20
        result = compare(
            f"fairseq-train, {size}, an update",
            args.repeats,
            partial(_update, ours, 12, count),
            partial(_update, stock, 2, count),
        )
        with Worker() as worker:
            share = (
                worker.measure(calls.load_batch, work.corpus()).seconds / result["ours"]["median"]
            )
        yield {**result, "note": f"loading data is {share:.1%} of it"}


def _generate(work: Workloads, side: str, size: str, split: str, batch: int) -> Sample:
    flags = [
        "--path",
        work.trained(side, size),
        "--gen-subset",
        split,
        "--batch-size",
        batch,
        "--beam",
        5,
        "--quiet",
    ]
    sample = command(
        "fairseq-generate",
        work.corpus(),
        *PLUGINS[side],
        *flags,
        "--required-batch-size-multiple",
        1,
    )
    [rate] = re.findall(r"\(([\d.]+) sentences/s", "".join(line for _, line in sample.lines))
    sample.seconds = batch / float(rate)
    return sample


def decoding(work: Workloads, args: Namespace) -> Results:
    for size in args.sizes:
        models = [work.trained(side, size) for side in SIDES]
        with Worker() as ours, Worker() as stock:
            sides = list(zip((ours, stock), SIDES, models))
            scores = [
                worker.submit(calls.bleu, *side, work.corpus()).result() for worker, *side in sides
            ]
            for count in (1, 32, 256):
                timers = [
                    partial(worker.measure, calls.translate, *side, work.corpus(), count)
                    for worker, *side in sides
                ]
                note = "BLEU-4 {:.1f} against {:.1f}".format(*scores) if count == 32 else ""
                yield compare(
                    f"Translator, {size}, {count} clip{'s' * (count > 1)}",
                    args.repeats,
                    *timers,
                    note=note,
                )
            for frames in (30, 400, 4000):
                timers = [
                    partial(worker.measure, calls.translate_long, *side, work.clip(frames))
                    for worker, *side in sides
                ]
                yield compare(
                    f"beam search, {size}, {frames} frames, 16 words", args.repeats, *timers
                )


def generate(work: Workloads, args: Namespace) -> Results:
    for size in args.sizes:
        for split, batch in (("dev", 1), ("test", 32)):
            timers = [partial(_generate, work, side, size, split, batch) for side in SIDES]
            yield compare(f"fairseq-generate, {size}, a batch of {batch}", args.repeats, *timers)


def _simuleval(work: Workloads, agent: str, clips: int) -> Sample:
    source, target = work.folder / "source.txt", work.folder / "target.txt"
    source.write_text(f"{work.clip(116)}\n" * clips)
    target.write_text("w1 w2\n" * clips)
    flags = [
        "--checkpoint",
        work.simulslt(16),
        "--waitk",
        3,
        "--source",
        source,
        "--target",
        target,
    ]
    return command("simuleval", "--agent-class", agent, *flags)


def streaming(work: Workloads, args: Namespace) -> Results:
    with Worker() as ours, Worker() as theirs:
        for frames, words in ((30, 10), (116, 16), (475, 50)):
            inputs = work.simulslt(words), work.clip(frames)
            timers = (
                partial(ours.measure, calls.stream, "ours", *inputs),
                partial(theirs.measure, calls.stream, "other", *inputs),
            )
            yield compare(
                f"Translator.stream, paper, {frames} frames",
                args.repeats if frames < 400 else 1,
                *timers,
            )
    agents = ("slt_fairseq.simul.SignAgent", "benchmarks.reencoding.ReencodingAgent")
    yield compare(
        "simuleval, paper, 8 clips of 116 frames, with start-up",
        1,
        *(partial(_simuleval, work, a, 8) for a in agents),
    )


def scaling(work: Workloads, args: Namespace) -> Results:
    """The baseline is our own code on ten times the input, so the ratio is the growth."""
    with Worker() as worker:
        short, long = (
            worker.submit(calls.gloss_attention_bytes, frames).result() for frames in (400, 4000)
        )
        timers = [partial(worker.measure, calls.gloss_attention, frames) for frames in (400, 4000)]
        note = f"its tensors grow {long / short:.1f} times"
        yield compare(
            "gloss attention, both passes, 400 against 4,000 frames",
            args.repeats,
            *timers,
            note=note,
        )
    counts, scratch = (640, 6400), work.folder / "scratch"

    def prepare(count: int) -> Sample:
        shutil.rmtree(scratch, ignore_errors=True)
        return command(*work.prepare_command(count, scratch))

    yield compare(
        "slt prepare table, 640 against 6,400 clips",
        args.repeats,
        *(partial(prepare, count) for count in counts),
    )
    commands = [work.train_command("ours", "small", work.corpus(count)) for count in counts]
    yield compare(
        "fairseq-train, small, 640 against 6,400 clips",
        1,
        *(partial(_update, words, 20, 180) for words in commands),
    )


def startup(work: Workloads, args: Namespace) -> Results:
    """Whole commands with next to no work to do."""
    corpus, text = work.corpus(), work.folder / "text.txt"
    text.write_text("a b c\n")
    brief = [
        "--batch-size",
        1,
        "--max-update",
        1,
        "--no-save",
        "--save-dir",
        work.folder / "unused",
    ]
    timers = [
        partial(command, *work.train_command(side, "small", corpus), *brief) for side in SIDES
    ]
    yield compare("start-up of fairseq-train", args.repeats, *timers)
    brief = ["--gen-subset", "dev", "--beam", 1, "--quiet"]
    timers = [
        partial(
            command,
            "fairseq-generate",
            corpus,
            *PLUGINS[s],
            "--path",
            work.trained(s, "small"),
            *brief,
        )
        for s in SIDES
    ]
    yield compare("start-up of fairseq-generate", args.repeats, *timers)
    for name, timer in {
        "simuleval": partial(_simuleval, work, "slt_fairseq.simul.SignAgent", 1),
        "slt translate": partial(
            command, "slt", "translate", work.trained("ours", "small"), work.clip(45)
        ),
        "slt prepare": partial(command, *work.prepare_command(1, work.folder / "one")),
        "slt score": partial(command, "slt", "score", "--hyp", text, "--ref", text),
    }.items():
        yield compare(f"start-up of {name}", args.repeats, timer)


def extraction(work: Workloads, args: Namespace) -> Results:
    with Worker() as ours, Worker() as bare:
        timers = [
            partial(w.measure, calls.extraction, side, work.video())
            for w, side in ((ours, "ours"), (bare, "bare"))
        ]
        yield compare(
            "extraction of 720p video against bare DINOv2, a frame", args.repeats, *timers
        )


def endless(work: Workloads, args: Namespace) -> Results:
    """Needs --checkpoint and --recording, since the cost depends on what a real model writes."""
    if not (args.checkpoint and args.recording):
        return
    with Worker() as worker:
        rounds = worker.submit(calls.ten_hours, args.checkpoint, args.recording).result()
    first, last = (partial(Sample, *rounds[index]) for index in (0, -1))
    seconds, megabytes = zip(*rounds)
    note = f"over all 60: {min(seconds) * 1000:.2f} to {max(seconds) * 1000:.2f} ms, at most {max(megabytes):.0f} MB"
    yield compare(
        "a frame in the first against the last ten minutes of ten hours", 1, first, last, note=note
    )


def policy(work: Workloads, args: Namespace) -> Results:
    """Needs --checkpoint, --recording and --policy."""
    if args.checkpoint and args.recording and args.policy:
        with Worker() as worker:
            specs = (args.policy, "waitk:3")
            timers = [
                partial(worker.measure, calls.stream_policy, args.checkpoint, args.recording, spec)
                for spec in specs
            ]
            yield compare(f"streaming under {args.policy} against waitk:3", args.repeats, *timers)


GROUPS = {
    group.__name__: group
    for group in (
        training,
        decoding,
        generate,
        streaming,
        scaling,
        startup,
        extraction,
        endless,
        policy,
    )
}
