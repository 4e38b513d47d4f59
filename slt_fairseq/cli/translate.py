"""`slt translate`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from slt_fairseq.common.arguments import (
    add_decoding_arguments,
    add_reading_arguments,
    add_user_dir_argument,
    chosen_policy,
)
from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.common.files import write_lines
from slt_fairseq.corpora.subtitles import Cue
from slt_fairseq.features.skeletons import skeleton_loaders
from slt_fairseq.inference.subtitles import as_elan, as_srt, as_vtt
from slt_fairseq.inference.translator import Translator, Word

_TIMED = ("srt", "vtt", "eaf")
_CLIPS_AT_ONCE = 64
_READING_MS = (
    250  # that a streamed cue stays for each word, beyond a second, unless the next one comes first
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path)
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="features, poses, videos or folders of frames",
    )
    add("--format", choices=("text", "json", *_TIMED), default="text")
    add(
        "--out",
        type=Path,
        help="a file; or a folder, for subtitles of several inputs (default: standard output)",
    )
    add("--overwrite", action="store_true")
    split = parser.add_mutually_exclusive_group()
    split.add_argument(
        "--endless",
        action="store_true",
        default=None,
        help="split into sentences (default: if long)",
    )
    split.add_argument(
        "--one-sentence", action="store_false", dest="endless", default=None, help="never split"
    )
    add("--device", help="default: the GPU if there is one")
    add_decoding_arguments(parser)
    add_reading_arguments(parser)
    add_user_dir_argument(parser)


@dataclass
class _Job:
    name: str
    path: Path
    load: Callable[[], np.ndarray] | None = None  # for a clip that is not a file of its own
    words: list[Word] = field(default_factory=list)
    duration_ms: float = 0.0
    error: str | None = None


def run(args: Namespace) -> None:
    reading = {name: getattr(args, name) for name in ("frame_encoder", "source_fps", "crop")}
    translator = Translator.load(args.checkpoint, args.device, **reading)
    translator.stream(
        None, chosen_policy(args), args.beam, args.lenpen, args.endless, args.ctc_weight
    )  # refuse bad settings first
    jobs = [job for path in args.files for job in _jobs(path)]
    targets = _targets(jobs, args)
    live = args.format == "text" and not args.out
    for job, target in zip(_Runner(translator, args, live).run(jobs), targets):
        if job.error:
            print(f"error: {job.error}", file=sys.stderr)
        elif args.format in _TIMED:
            _write(target, _subtitles(job, translator, args))
    if args.format == "json":
        _write(
            args.out,
            json.dumps([_plain(job, translator) for job in jobs], ensure_ascii=False, indent=1),
        )
    elif args.format == "text" and args.out:
        write_lines(args.out, (translator.join(job.words) for job in jobs))
    if any(job.error for job in jobs):
        raise SystemExit(1)


def _jobs(path: Path) -> list[_Job]:
    if path.suffix != ".skels" or not path.is_file():
        return [_Job(str(path), path)]
    return [
        _Job(f"{path}, clip {n}", path.with_stem(f"{path.stem}-{n}"), load)
        for n, load in enumerate(skeleton_loaders(path), 1)
    ]


def _targets(jobs: list[_Job], args: Namespace) -> list[Path | None]:
    targets = [args.out] * len(jobs)
    if args.format == "eaf":
        require_extra("pympi", "annotations")
    if args.format in _TIMED and (len(jobs) > 1 or (args.out and args.out.is_dir())):
        if not args.out or args.out.is_file():
            raise InputError(
                f"--format {args.format} makes one file an input, so give a folder as --out."
            )
        targets = [
            args.out
            / f"{job.path.resolve().name if job.path.is_dir() else job.path.stem}.{args.format}"
            for job in jobs
        ]
        if len(set(targets)) < len(targets):
            raise InputError(
                f"two inputs would both become {max(targets, key=targets.count)}. Translate them apart."
            )
    for target in targets:
        if target and target.exists() and (target.is_dir() or not args.overwrite):
            raise InputError(f"{target} already exists. Choose another --out, or pass --overwrite.")
    return targets


class _Runner:
    """Fills in jobs, in order. Whole clips are translated in batches, and the others as they are read."""

    def __init__(self, translator: Translator, args: Namespace, live: bool) -> None:
        self.translator, self.args, self.live = translator, args, live
        self.policy = chosen_policy(args)
        self.waiting: list[tuple[_Job, np.ndarray]] = []

    def run(self, jobs: Iterable[_Job]) -> Iterator[_Job]:
        for job in jobs:
            try:
                chunks, split = self._open(job)
                if not (split or self.policy):
                    self.waiting.append((job, self._whole(chunks)))
                    yield from self._flush() if len(self.waiting) == _CLIPS_AT_ONCE else ()
                    continue
                yield from self._flush()
                self._stream(job, chunks, split)
            except InputError as error:
                yield from self._flush()
                job.words, job.error = (
                    [],
                    str(error) if str(error).startswith(job.name) else f"{job.name}: {error}",
                )
            self._show("\n")
            yield job
        yield from self._flush()

    def _open(self, job: _Job) -> tuple[Iterable[np.ndarray], bool]:
        reader, spec = self.translator.reader, self.translator.spec
        if job.load:
            frames = self.translator.frames(job.load())
            return [frames], spec.should_split(len(frames), self.args.endless)
        return reader.chunks(job.path), spec.should_split(
            reader.length(job.path), self.args.endless
        )

    def _whole(self, chunks: Iterable[np.ndarray]) -> np.ndarray:
        return self.translator.frames(np.concatenate(list(chunks) or [np.empty(0)]))

    def _flush(self) -> Iterator[_Job]:
        waiting, self.waiting = self.waiting, []
        texts = self.translator.translate(
            [frames for _, frames in waiting],
            self.args.beam,
            self.args.lenpen,
            endless=False,
            ctc_weight=self.args.ctc_weight,
        )
        for (job, frames), text in zip(waiting, texts):
            job.duration_ms = self.translator.spec.corpus.features.time_ms(len(frames))
            job.words = [
                Word(word, job.duration_ms)
                for word in self.translator.spec.corpus.tokenizer.words(text)
            ]
            self._show(text + "\n")
            yield job

    def _stream(self, job: _Job, chunks: Iterable[np.ndarray], split: bool) -> None:
        stream = self.translator.stream(
            None, self.policy, self.args.beam, self.args.lenpen, split, self.args.ctc_weight
        )
        for chunk in chunks:
            for start in range(0, len(chunk), 16):
                self._commit(job, stream.push(chunk[start : start + 16]))
        self._commit(job, stream.finish())
        job.duration_ms = self.translator.spec.corpus.features.time_ms(stream.frames)

    def _commit(self, job: _Job, words: list[Word]) -> None:
        if words:
            before = job.words[-1:]
            self._show(self.translator.join(before + words)[len(self.translator.join(before)) :])
            job.words += words

    def _show(self, text: str) -> None:
        if self.live:
            print(text, end="", flush=True)


def _plain(job: _Job, translator: Translator) -> dict[str, object]:
    if job.error:
        return {"file": job.name, "text": "", "error": job.error}
    words = [asdict(word) for word in job.words]
    return {
        "file": job.name,
        "text": translator.join(job.words),
        "duration_ms": job.duration_ms,
        "words": words,
    }


def _subtitles(job: _Job, translator: Translator, args: Namespace) -> str:
    """A streamed cue has the words committed at its start. Any other has a sentence, and lasts as long as that."""
    streamed = chosen_policy(args) is not None
    groups = [
        list(words)
        for _, words in groupby(job.words, lambda word: (word.sentence_ms, word.time_ms))
    ]
    starts = [round(words[0].time_ms if streamed else words[0].sentence_ms) for words in groups]
    cues: list[Cue] = []
    for words, start, following in zip(groups, starts, [*starts[1:], sys.maxsize]):
        end = min(
            following,
            start + 1000 + _READING_MS * len(words) if streamed else round(words[0].time_ms),
        )
        start = max(start, cues[-1].end_ms if cues else 0)
        cues.append(Cue(start, max(end, start + 1), translator.join(words).strip()))
    return (
        as_elan(cues, job.path)
        if args.format == "eaf"
        else (as_srt if args.format == "srt" else as_vtt)(cues)
    )


def _write(target: Path | None, text: str) -> None:
    if target is None:
        print(text)
    else:
        write_lines(target, [text])
