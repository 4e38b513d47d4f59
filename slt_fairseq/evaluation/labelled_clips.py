"""Clips with references, from tables or a prepared folder, as one model reads them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.checkpoint.seen_sentences import record_sentences
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.labels import read_clips
from slt_fairseq.data.prepared import Entry, PreparedFolder
from slt_fairseq.evaluation.outputs import Source
from slt_fairseq.inference.translator import Translator

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledClips:
    name: str  # of the split
    entries: list[Entry]
    sources: list[Source]
    places: list[str]  # where the user finds each
    warning: str | None
    seen_sentences: str  # as in `ModelSpec`


def open_labelled_clips(
    translator: Translator, paths: Sequence[Path], split: str | None, labels: dict[str, Any]
) -> LabelledClips:
    """`split` is for a prepared folder, and `labels` are `slt prepare table`'s options."""
    if not any(path.is_dir() for path in paths):
        return _from_tables(translator, paths, split, labels)
    if len(paths) > 1:
        raise InputError("give one prepared folder, or else only tables.")
    if labels:
        raise InputError(f"{paths[0]} is prepared already, so options for tables do not apply.")
    return _from_folder(translator, paths[0], split)


def _from_folder(translator: Translator, path: Path, split_name: str | None) -> LabelledClips:
    corpus = translator.spec.corpus
    folder = PreparedFolder(path)
    default = "test" if "test" in folder.split_names else "dev"
    split = folder.split(split_name or default)
    sources: list[Source]
    if corpus.features.glosses is None:
        with located(f"the model does not fit {path}"):
            corpus.require_same_frames(folder.description)
        sources = [partial(split.frames, index) for index in range(len(split))]
    elif any(entry.gloss for entry in split.entries):
        sources = [entry.gloss for entry in split.entries]
    else:
        raise InputError(f"the model translates glosses, but {path} has none.")
    places = [f"{path}, clip {entry.id}" for entry in split.entries]
    warning = folder.description.leak_warning or corpus.leak_warning
    seen = translator.spec.seen_sentences
    if not seen and corpus.fingerprint == folder.description.fingerprint:
        seen = record_sentences(folder.split("train").texts)  # the model was trained on this folder
    return LabelledClips(split.name, split.entries, sources, places, warning, seen)


def _from_tables(
    translator: Translator, paths: Sequence[Path], split: str | None, labels: dict[str, Any]
) -> LabelledClips:
    corpus = translator.spec.corpus
    reads_glosses = corpus.features.glosses is not None
    clips, notices = read_clips(paths, source="gloss" if reads_glosses else "signing", **labels)
    for notice in notices:
        logger.warning(notice)
    clips = _of_one_split(clips, split, paths[0])
    entries = []
    sources: list[Source] = []
    for clip in clips:
        entries.append(Entry(clip.id, 0, clip.text, clip.gloss, clip.signer, clip.language))
        sources.append(clip.gloss if reads_glosses else partial(_read, translator, clip))
    places = [clip.place for clip in clips]
    seen = translator.spec.seen_sentences
    return LabelledClips(split or "test", entries, sources, places, corpus.leak_warning, seen)


def _read(translator: Translator, clip: Clip) -> np.ndarray:
    if callable(clip.features):
        return translator.frames(clip.features(), clip.id)
    assert clip.path is not None
    return translator.reader.read(clip.path, clip.span)


def _of_one_split(clips: list[Clip], split: str | None, path: Path) -> list[Clip]:
    """A whole corpus's table holds the training clips too, which must not be scored unasked."""
    named = sorted({clip.split.lower() for clip in clips if clip.split})
    if split is None and len(named) > 1:
        raise InputError(f"{path}: the rows are of {', '.join(named)}. Choose one with --split.")
    if split is None:
        return clips
    if split.lower() not in named:
        raise InputError(f"{path}: no row has {split!r} in a split column.")
    return [clip for clip in clips if clip.split.lower() == split.lower()]
