"""Writing a prepared folder from labelled clips."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import staged, write_lines
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.splits import shared_clips
from slt_fairseq.data import prepared
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import Entry, PreparedFolder
from slt_fairseq.data.teacher import add_sentence_embeddings
from slt_fairseq.features.frames import check_timing
from slt_fairseq.features.reader import ClipReader
from slt_fairseq.text.tokenizer import Normalizer, Vocabulary, fit_tokenizer
from slt_fairseq.text.vectors import read_vectors

MAX_TEXT_CHARACTERS = 4_000


@dataclass(frozen=True)
class Settings:
    tokens: str | None = None
    bpe_size: int = 2000
    bpe_model: Path | None = None
    normalize: Normalizer = field(default_factory=Normalizer)
    vectors: Path | None = None
    teacher: str | None = None
    overwrite: bool = False


def prepare(
    splits: Mapping[str, Sequence[Clip]], reader: ClipReader, out: Path, settings: Settings
) -> list[str]:
    """Returns a remark on each clip that occurs in two splits."""
    check_timing(reader.frame_ms, reader.lag_ms)
    check_destination(out, settings.overwrite)
    for clips in splits.values():
        _check_labels(clips, settings.normalize)
    texts = [clip.text for clip in splits["train"]]
    bpe_model = settings.bpe_model.read_bytes() if settings.bpe_model else b""
    tokenizer = fit_tokenizer(
        texts, settings.normalize, settings.tokens, settings.bpe_size, bpe_model
    )
    with staged(out) as folder:
        folder.mkdir()
        writer = _SplitWriter(folder, reader, settings.normalize)
        digests = {name: writer.write(name, clips) for name, clips in splits.items()}
        description = Description(
            reader.features,
            tokenizer,
            Vocabulary.of(_normalize_gloss(clip.gloss).split() for clip in splits["train"]),
            longest_text=max(len(tokenizer.pieces(text)) for text in texts),
            fingerprint=digests["train"][:16] + digests["dev"][:16],
        )
        _write_description(folder, description, list(splits))
        if settings.vectors:
            np.save(folder / prepared.VECTORS, read_vectors(settings.vectors, tokenizer.vocabulary))
        if settings.teacher:
            add_sentence_embeddings(PreparedFolder(folder), settings.teacher)
        check_destination(out, settings.overwrite)  # it may have appeared meanwhile
    return shared_clips(splits, writer.clip_digests)


def check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{out} already exists. Choose another --out, or pass --overwrite.")
    if not (out / prepared.VOCABULARIES).is_file():
        raise InputError(f"{out} is not a prepared folder, so --overwrite will not replace it.")
    ours = {prepared.CONFIG, prepared.VOCABULARIES, prepared.VECTORS, prepared.TEACHER}
    ours |= {
        name(split)
        for split in prepared.SPLITS
        for name in (prepared.manifest_name, prepared.features_name)
    }
    if others := sorted(path.name for path in out.iterdir() if path.name not in ours):
        raise InputError(
            f"{out} also holds {others[0]}, which --overwrite would delete. Move it away first."
        )


_normalize_gloss = Normalizer()


def _check_labels(clips: Sequence[Clip], normalize: Normalizer) -> None:
    places: dict[str, str] = {}
    for clip in clips:
        if not clip.id:
            raise InputError(f"{clip.place}: the id is empty.")
        if clip.id in places:
            raise InputError(
                f"{clip.place}: duplicate id {clip.id!r}, first used at {places[clip.id]}."
            )
        places[clip.id] = clip.place
        if not normalize(clip.text):
            raise InputError(f"{clip.place}: the text is empty.")
        if (length := max(len(clip.text), len(clip.gloss))) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{clip.place}: a label has {length:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}."
            )


class _SplitWriter:
    """Streams clips to disk, and holds them all to one width."""

    def __init__(self, folder: Path, reader: ClipReader, normalize: Normalizer) -> None:
        self.folder, self.reader, self.normalize = folder, reader, normalize
        self.clip_digests: dict[str, list[bytes]] = defaultdict(list)

    def write(self, split: str, clips: Sequence[Clip]) -> str:
        """Returns a digest of what was written."""
        digest, lines = hashlib.sha256(), []
        with (self.folder / prepared.features_name(split)).open("wb") as file:
            for clip in tqdm(clips, desc=split, unit="clip", disable=None, leave=False):
                frames = self._frames(clip)
                entry = Entry(
                    clip.id,
                    len(frames),
                    self.normalize(clip.text),
                    _normalize_gloss(clip.gloss),
                    clip.signer,
                    clip.language,
                )
                lines.append(json.dumps(asdict(entry), ensure_ascii=False))
                file.write(frames.data)
                self.clip_digests[split].append(hashlib.sha256(frames.data).digest())
                digest.update(self.clip_digests[split][-1] + lines[-1].encode())
        write_lines(self.folder / prepared.manifest_name(split), lines)
        return digest.hexdigest()

    def _frames(self, clip: Clip) -> np.ndarray:
        with located(clip.place):
            if isinstance(clip.features, Path):
                name = str(clip.features)
                frames = self.reader.read(clip.features, clip.span)
            else:
                name = clip.id
                values = clip.features()
                frames = self.reader.admit([] if values is None else values, name)
            if frames.size == 1:
                raise InputError(
                    f"{name} is a (1, 1) placeholder: this file has labels but no features."
                )
        return frames.astype(prepared.FEATURE_TYPE, copy=False)


def _write_description(folder: Path, description: Description, splits: list[str]) -> None:
    plain = description.to_plain()
    vocabularies = plain.pop("vocabularies")
    version = 1 if description.features.points is None else prepared.FORMAT_VERSION
    config = {"format_version": version, "splits": splits, **plain}
    for name, content in ((prepared.VOCABULARIES, vocabularies), (prepared.CONFIG, config)):
        write_lines(folder / name, [json.dumps(content, ensure_ascii=False, indent=1)])
