"""The `sign` source type: clips are sent frame by frame, and delays are in milliseconds."""

import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from simuleval.data.dataloader import (
    SUPPORTED_SOURCE_MEDIUM,
    GenericDataloader,
    register_dataloader,
)
from simuleval.data.segments import Segment
from simuleval.evaluator.instance import INSTANCE_TYPE_DICT, TextOutputInstance

from slt_fairseq.common.errors import InputError, exit_on_bad_input, located
from slt_fairseq.common.files import read_lines
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.reader import ClipReader, ReadOptions


@dataclass(frozen=True)
class Source:
    name: str
    load: Callable[
        [], np.ndarray
    ]  # SimulEval builds every instance at the start, so frames are read later


@register_dataloader("sign-to-text")
class SignDataloader(GenericDataloader):
    def __init__(self, sources: list[Source], references: list[str], features: FeatureSpec) -> None:
        super().__init__(sources, references)
        self.features = features

    def preprocess_source(self, source: Source) -> Source:
        return source

    def preprocess_target(self, target: str) -> str:
        return target

    @classmethod
    @exit_on_bad_input()
    def from_args(cls, args: Namespace) -> "SignDataloader":
        from slt_fairseq.checkpoint.reading import Checkpoint  # rescoring needs no torch

        corpus = Checkpoint(args.checkpoint).spec.corpus
        if corpus.tokenizer.unspaced:
            args.eval_latency_unit = "char"
        if args.source_segment_size < 1:
            raise InputError(
                f"--source-segment-size counts frames, and must be at least 1, not {args.source_segment_size}."
            )
        if args.prepared and not (args.source or args.target):
            sources, references = _from_folder(PreparedFolder(args.prepared), args.split, corpus)
        elif args.source and args.target and not args.prepared:
            reader = ClipReader.of_model(
                corpus.features, ReadOptions(args.frame_encoder, args.source_fps, args.crop)
            )
            sources, references = _from_lists(Path(args.source), Path(args.target), reader)
        else:
            raise InputError("give either --prepared, or --source and --target.")
        return cls(
            sources, [corpus.tokenizer.normalize(text) for text in references], corpus.features
        )


def _from_folder(
    folder: PreparedFolder, name: str, corpus: Description
) -> tuple[list[Source], list[str]]:
    with located(f"the checkpoint does not fit {folder.path}"):
        corpus.require_same_interface(folder.description)
    split = folder.split(name)
    return [
        Source(entry.id, partial(split.frames, index)) for index, entry in enumerate(split.entries)
    ], split.texts


def _from_lists(clips: Path, texts: Path, reader: ClipReader) -> tuple[list[Source], list[str]]:
    names, references = _filled_lines(clips), _filled_lines(texts)
    if len(names) != len(references):
        raise InputError(
            f"{clips} lists {len(names)} clips, but {texts} has {len(references)} lines."
        )
    sources = []
    for number, name in enumerate(names, 1):
        found = {path.resolve() for path in (Path(name), clips.parent / name) if path.exists()}
        if len(found) != 1:
            cause = (
                "is both here and beside the list; give its full path"
                if found
                else "does not exist"
            )
            raise InputError(f"{clips}, line {number}: {name} {cause}.")
        sources.append(Source(name, partial(reader.read, found.pop())))
    return sources, references


def _filled_lines(path: Path) -> list[str]:
    lines = [line.strip() for line in read_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    if not lines or "" in lines:
        raise InputError(f"{path}, line {lines.index('') + 1 if lines else 1}: the line is empty.")
    return lines


class SignInstance(TextOutputInstance):
    def reset(self) -> None:
        super().reset()
        self.source_finished_reading = False
        self._frames: np.ndarray | None = None
        self._count = 0
        self._text = ""

    def send_source(self, segment_size: int = 1) -> Segment:
        if self._frames is None:
            with exit_on_bad_input():
                self._frames = self.source.load()
            self._count, self.start_time = len(self._frames), time.time()
        chunk = self._frames[self.step : self.step + segment_size]
        self.step += len(chunk)
        if self.step == self._count:
            self.source_finished_reading, self._frames = True, None
        return Segment(self.step, chunk, self.source_finished_reading, data_type="sign")

    def receive_prediction(self, prediction: Segment) -> None:
        super().receive_prediction(prediction)
        self._text += "" if prediction.is_empty else prediction.content

    @property
    def prediction(self) -> str:
        return self._text  # SimulEval's own drops the spaces when it counts characters

    @property
    def source_length(self) -> float:
        return self.step_to_delay(self._count)

    @property
    def source_info(self) -> str:
        return str(self.source.name)

    def step_to_delay(self, step: int) -> float:
        return float(self.dataloader.features.time_ms(step))

    def step_to_elapsed(self, step: int, current_time: float) -> float:
        return self.step_to_delay(step) + 1000 * (current_time - self.start_time)

    def summarize(self) -> dict[str, Any]:
        return {
            **super().summarize(),
            "unit": self.latency_unit,
        }  # rescoring would count words otherwise


SUPPORTED_SOURCE_MEDIUM.append("sign")
# SimulEval records the source type as the target type too, so --score-only asks for "sign-sign".
INSTANCE_TYPE_DICT["sign-text"] = INSTANCE_TYPE_DICT["sign-sign"] = SignInstance
