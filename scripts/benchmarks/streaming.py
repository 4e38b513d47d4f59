"""Streams: against an agent that encodes each prefix anew, many at once, and without end."""

import time
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import Results, Sample, Worker, command, compare, private_megabytes, timed
from benchmarks.workloads import Workloads, load_translator
from slt_fairseq.inference.stream import advance_streams

AGENT = "slt_fairseq.simul.SignAgent"
_BASELINE_AGENT = "benchmarks.reencoding.ReencodingAgent"
_STREAMS = 32
_WAITK = 3


def streaming(work: Workloads, args: Namespace) -> Results:
    with Worker() as ours, Worker() as theirs:
        for frames, words in ((30, 10), (116, 16), (475, 50)):
            inputs = (work.simulslt(words), work.clip(frames))
            timers = (ours.timer(_stream, *inputs, False), theirs.timer(_stream, *inputs, True))
            repeats = args.repeats if frames < 400 else 1
            yield compare(f"Translator.stream, paper, {frames} frames", repeats, *timers)
    timers = [partial(simuleval, work, agent, 8) for agent in (AGENT, _BASELINE_AGENT)]
    yield compare("simuleval, paper, 8 clips of 116 frames, with start-up", 1, *timers)


def streams(work: Workloads, args: Namespace) -> Results:
    """The baseline is the same streams, one after the other."""
    unequal = [work.clip(100 + number, number) for number in range(_STREAMS)]
    alike = [work.clip(116, number) for number in range(_STREAMS)]
    arrivals = {
        "a frame at a time, ending apart": (unequal, 1),
        "a frame at a time, ending together": (alike, 1),
        "whole clips": (unequal, 1000),
    }
    with Worker() as worker:
        for name, (clips, chunk) in arrivals.items():
            case = (work.simulslt(16), clips, chunk)
            texts = [worker.call(_stream_texts, *case, size) for size in (_STREAMS, 1)]
            equal = sum(together == alone for together, alone in zip(*texts))
            timers = [worker.timer(_many_streams, *case, size) for size in (_STREAMS, 1)]
            title = f"{_STREAMS} streams together, paper, {name}"
            yield compare(title, args.repeats, *timers, note=f"{equal} texts are equal")


def endless(work: Workloads, args: Namespace) -> Results:
    """Needs --checkpoint and --recording, since the cost depends on what a real model writes."""
    with Worker() as worker:
        rounds = worker.call(_ten_hours, args.checkpoint, args.recording)
    seconds, megabytes = zip(*rounds)
    name = "a frame in the first against the last ten minutes of ten hours"
    times = f"{min(seconds) * 1000:.2f} to {max(seconds) * 1000:.2f} ms"
    note = f"over all 60: {times}, at most {max(megabytes):.0f} MB"
    yield compare(name, 1, partial(Sample, *rounds[0]), partial(Sample, *rounds[-1]), note=note)


def policy(work: Workloads, args: Namespace) -> Results:
    """Needs --checkpoint, --recording and --policy."""
    baseline = f"waitk:{_WAITK}"
    inputs = (args.checkpoint, args.recording)
    with Worker() as worker:
        timers = [worker.timer(_under_policy, *inputs, spec) for spec in (args.policy, baseline)]
        yield compare(f"streaming under {args.policy} against {baseline}", args.repeats, *timers)


def simuleval(work: Workloads, agent: str, clips: int) -> Sample:
    source = work.folder / "source.txt"
    source.write_text(f"{work.clip(116)}\n" * clips)
    target = work.folder / "target.txt"
    target.write_text("w1 w2\n" * clips)
    return command(
        f"simuleval --agent-class {agent} --waitk {_WAITK}",
        *("--checkpoint", work.simulslt(16), "--source", source, "--target", target),
    )


def _stream(checkpoint: Path, clip: Path, reencodes: bool) -> float:
    from benchmarks.reencoding import ReencodingStream

    model = load_translator(checkpoint)

    def run(frames: np.ndarray) -> None:
        stream = ReencodingStream(model, _WAITK) if reencodes else model.stream(waitk=_WAITK)
        for frame in frames:
            stream.push(frame[None])
        stream.finish()

    frames = np.load(clip)
    run(frames[:5])
    return timed(partial(run, frames), warm=False)


def _stream_texts(checkpoint: Path, paths: list[Path], chunk: int, together: int) -> list[str]:
    model = load_translator(checkpoint)
    texts = []
    for first in range(0, len(paths), together):
        clips = [np.load(path) for path in paths[first : first + together]]
        group = [model.stream(waitk=_WAITK) for _ in clips]
        words = [[] for _ in clips]
        for start in range(0, max(map(len, clips)), chunk):
            for stream, clip in zip(group, clips):
                if stream.finished:
                    continue
                stream.queue(clip[start : start + chunk])
                if start + chunk >= len(clip):
                    stream.close()
            for so_far, new in zip(words, advance_streams(group)):
                so_far += new
        texts += map(model.join, words)
    return texts


def _many_streams(checkpoint: Path, paths: list[Path], chunk: int, together: int) -> float:
    return timed(partial(_stream_texts, checkpoint, paths, chunk, together), warm=False)


def _under_policy(checkpoint: Path, recording: Path, spec: str) -> float:
    model = load_translator(checkpoint)
    frames = np.load(recording)[:1000]
    return timed(lambda: model.stream(policy=spec, endless=True).replay(frames), warm=False)


def _ten_hours(checkpoint: Path, recording: Path) -> list[tuple[float, float]]:
    """Repeat the first ten minutes. Returns CPU seconds a frame, and megabytes, for each time."""
    model = load_translator(checkpoint)
    frames = np.load(recording)[: round(600_000 / model.spec.sizes.frame_ms)]
    stream = model.stream(waitk=_WAITK, endless=True)
    rounds = []
    for _ in range(60):
        started = time.process_time()
        for frame in frames:
            stream.push(frame)
        seconds = (time.process_time() - started) / len(frames)
        rounds.append((seconds, private_megabytes(psutil.Process())))
    return rounds
