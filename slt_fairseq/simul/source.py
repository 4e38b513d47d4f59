"""The `sign` source type: a prepared split, a list of clips' files, or lines of glosses."""

import logging
import weakref
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from simuleval.data.dataloader import (
    SUPPORTED_SOURCE_MEDIUM,
    GenericDataloader,
    register_dataloader,
)

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.common.errors import InputError, exit_on_bad_input, located
from slt_fairseq.common.files import claimed, read_lines
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.features.glosses import gloss_frames, unknown_glosses
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.inference.inputs import require_plain_glosses

logger = logging.getLogger(__name__)

SUPPORTED_SOURCE_MEDIUM.append("sign")


@dataclass(frozen=True)
class Source:
    """SimulEval builds every instance at the start, so frames are read later."""

    name: str
    load: Callable[[], np.ndarray]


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

        corpus = Checkpoint(find_checkpoint(args.checkpoint)).spec.corpus
        _check_flags(args, corpus.features)
        if corpus.tokenizer.unspaced:
            args.eval_latency_unit = "char"
        if args.prepared and not (args.source or args.target):
            sources, texts = _from_folder(PreparedFolder(args.prepared), args.split, corpus)
        elif args.source and args.target and not args.prepared:
            sources, texts = _from_lists(args, corpus.features)
        else:
            raise InputError("give either --prepared, or --source and --target.")
        references = [corpus.tokenizer.normalize(text) for text in texts]
        loader = cls(sources, references, corpus.features)
        if args.output:
            loader._take_output(Path(args.output), inputs=[args.source, args.target])
        return loader

    def _take_output(self, folder: Path, inputs: list[str | None]) -> None:
        """SimulEval is about to write its log anew, beside which no old scores may stand."""
        held = ExitStack()
        weakref.finalize(self, held.close)
        results = [folder / name for name in ("instances.log", "scores.tsv", "metrics.tsv")]
        for result in results:
            held.enter_context(claimed(result, filter(None, inputs)))
        for result in results[1:]:
            result.unlink(missing_ok=True)


def _check_flags(args: Namespace, features: FeatureSpec) -> None:
    if args.source_segment_size < 1:
        raise InputError(
            "--source-segment-size counts frames, and must be at least 1, "
            f"not {args.source_segment_size}."
        )
    if features.glosses is not None and args.computation_aware:
        raise InputError(
            "this model's latency is counted in glosses, "
            "to which --computation-aware cannot add milliseconds."
        )


def _from_folder(
    folder: PreparedFolder, name: str, corpus: Description
) -> tuple[list[Source], list[str]]:
    with located(f"the checkpoint does not fit {folder.path}"):
        corpus.require_same_interface(folder.description)
    warning = folder.description.leak_warning
    if warning:
        logger.warning(warning)
    split = folder.split(name)
    sources = [
        Source(entry.id, partial(split.frames, index)) for index, entry in enumerate(split.entries)
    ]
    return sources, split.texts


def _from_lists(args: Namespace, features: FeatureSpec) -> tuple[list[Source], list[str]]:
    listing = Path(args.source)
    lines = _filled_lines(listing)
    references = _filled_lines(Path(args.target))
    if len(lines) != len(references):
        raise InputError(
            f"{listing} lists {len(lines)} clips, but {args.target} has {len(references)} lines."
        )
    if features.glosses is not None:
        return _gloss_sources(lines, listing, features), references
    options = ReadOptions.of(args)
    reader = ClipReader.of_model(features, options)
    sources = []
    for number, name in enumerate(lines, 1):
        with located(f"{listing}, line {number}"):
            path = _listed_file(name, listing.parent)
        sources.append(Source(name, partial(reader.read, path)))
    return sources, references


def _gloss_sources(lines: list[str], listing: Path, features: FeatureSpec) -> list[Source]:
    require_plain_glosses(listing, lines)
    unknown = [gloss for line in lines for gloss in unknown_glosses(line, features)]
    if unknown:
        logger.warning(
            f"{listing}: the model does not know {len(unknown)} of its glosses, "
            f"such as {unknown[0]}."
        )
    return [Source(line, partial(gloss_frames, line, features)) for line in lines]


def _listed_file(name: str, beside: Path) -> Path:
    found = {path.resolve() for path in (Path(name), beside / name) if path.exists()}
    if not found:
        raise InputError(f"{name} does not exist.")
    if len(found) > 1:
        raise InputError(f"{name} is both here and beside the list; give its full path.")
    return found.pop()


def _filled_lines(path: Path) -> list[str]:
    lines = [line.strip() for line in read_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    if not lines:
        raise InputError(f"{path}: the file is empty.")
    if "" in lines:
        raise InputError(f"{path}, line {lines.index('') + 1}: the line is empty.")
    return lines
