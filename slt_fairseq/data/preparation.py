"""Preparing: from labels and clips to the folder that training reads."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed, staged
from slt_fairseq.common.flags import take_options
from slt_fairseq.common.options import flag
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.labels import Labels
from slt_fairseq.corpora.splits import Splits
from slt_fairseq.data import prepared, teacher
from slt_fairseq.data.clip_frames import GlossFrames, SigningFrames, corpus_settings
from slt_fairseq.data.folder_writer import FolderWriter
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.data.settings import FolderSettings, TextSettings
from slt_fairseq.text.tokenizer import DEFAULT_BPE_SIZE, Tokenizer, fit_tokenizer
from slt_fairseq.text.vectors import read_vectors

CACHE = "slt-cache"  # beside the prepared folder: the key points extracted from videos


@dataclass(frozen=True)
class Prepared:
    folders: list[PreparedFolder]  # one, or with `folds` one for each signer
    notices: list[str]  # rows that were left out, unused columns and the like


def prepare(format: str, out: str | os.PathLike[str], **options: Any) -> Prepared:
    """Read a corpus, and write a prepared folder to `out`, whole or not at all.

    `format` is a name in `LABEL_FORMATS`, such as "table" or "elan". The options are the flags of
    `slt prepare FORMAT`, with underscores; `files` are labels that are to be split:

        prepare("table", "data", train="train.tsv", dev="dev.tsv", frame_ms=40)
        prepare("elan", "folds", files=Path("eaf").glob("*.eaf"), text_tier="Text", folds=True)

    Raises `InputError`, which lists every row that cannot be used.
    """
    return _Preparation(format, Path(out), options).run()


class _Preparation:
    def __init__(self, format: str, out: Path, options: dict[str, Any]) -> None:
        self.out = out
        self.labels = Labels(format, options)
        self.findings = self.labels.findings
        self.text = take_options(TextSettings, options)
        self.settings = take_options(FolderSettings, options)
        given = {name: value for name, value in options.items() if value is not None}
        if not self.labels.files.needs_clips:
            _refuse_for_glosses(given, self.settings)
        self.clip_settings = corpus_settings(given, self.labels.format.source_fps)

    def run(self) -> Prepared:
        with claimed(self.out, inputs=self.labels.paths), ExitStack() as stack:
            self._check_destination()
            work = stack.enter_context(_workplace(self.out))
            folds = self.labels.folds(scratch=work)
            signing = None
            drafts = {}
            for name, splits in folds.items():
                self.labels.require_clips(splits)
                tokenizer = self._fit_tokenizer(splits["train"])  # before hours of extraction
                model = self._teacher(splits["train"][0].text)
                if signing is None and self.labels.files.needs_clips:
                    signing = self._signing(splits)
                source = signing or GlossFrames(splits)
                drafts[name] = self._write(work / f"fold-{name}", splits, source, tokenizer, model)
            self._check_destination()  # something may have appeared meanwhile
            self._publish(drafts)
        folders = [PreparedFolder(self.out / name) for name in drafts]
        return Prepared(folders, self.findings.notices)

    def _signing(self, splits: Splits) -> SigningFrames:
        clips = [clip for split in splits.values() for clip in split]
        cache = self.out.absolute().parent / CACHE
        return SigningFrames(clips, self.labels.paths, self.clip_settings, cache)

    def _write(
        self,
        work: Path,
        splits: Splits,
        source: SigningFrames | GlossFrames,
        tokenizer: Tokenizer,
        teacher_model: str | None,
    ) -> Path:
        writer = FolderWriter(work, source, self.text, self.settings, self.findings)
        kept = writer.write_frames(splits)
        self.findings.raise_faults()
        self.labels.require_clips(kept)
        writer.check_leaks()
        for remark in source.remarks():
            self.findings.notice(remark)
        writer.write_passages()
        if len(kept["train"]) < len(splits["train"]):
            tokenizer = self._fit_tokenizer(kept["train"])
        vectors = None
        if self.text.vectors:
            vectors = read_vectors(self.text.vectors, tokenizer.vocabulary)
        writer.write_labels(tokenizer, vectors)
        _remove_all_but(writer.files, writer.folder)
        if teacher_model:
            teacher.add_sentence_embeddings(PreparedFolder(writer.folder), teacher_model)
        return writer.folder

    def _fit_tokenizer(self, train: Sequence[Clip]) -> Tokenizer:
        text = self.text
        if text.vectors and not text.vectors.exists():
            raise InputError(f"--vectors {text.vectors}: there is no such file.")
        return fit_tokenizer(
            [clip.text for clip in train],
            text.normalize,
            text.tokens,
            DEFAULT_BPE_SIZE if text.bpe_size is None else text.bpe_size,
            text.bpe_model.read_bytes() if text.bpe_model else b"",
        )

    def _teacher(self, sample: str) -> str | None:
        """The sentence encoder to use. One that the user named must load; the default need not."""
        named = self.text.teacher
        if named is not None and named.lower() == "none":
            return None
        if named is not None:
            teacher.require_teacher(named, sample)
            return named
        if not self.labels.files.needs_clips:
            return None
        obstacle = teacher.default_teacher_obstacle(sample)
        if obstacle is None:
            return teacher.GASLT_TEACHER
        self.findings.notice(
            f"the folder has no sentence embeddings, since {obstacle}. Only knowledge transfer "
            f"needs them, and `slt prepare teacher` adds them later."
        )
        return None

    def _check_destination(self) -> None:
        out = self.out
        if not out.exists() or (out.is_dir() and not any(out.iterdir())):
            return
        if not self.settings.overwrite:
            raise InputError(f"{out} already exists. Choose another --out, or pass --overwrite.")
        holds_folds = self.labels.rule.folds and out.is_dir() and not _is_prepared(out)
        for folder in sorted(out.iterdir()) if holds_folds else [out]:
            _require_only_prepared_files(folder)

    def _publish(self, drafts: dict[str, Path]) -> None:
        with staged(self.out) as target:
            if self.labels.rule.folds:
                target.mkdir()
            for name, draft in drafts.items():
                draft.rename(target / name)


def _refuse_for_glosses(clip_options: dict[str, Any], settings: FolderSettings) -> None:
    names = list(clip_options)
    if settings.store != FolderSettings.store:
        names.append("store")
    if names:
        raise InputError(
            f"{flag(names[0])} does not apply to --source gloss, which reads no clips."
        )


@contextmanager
def _workplace(out: Path) -> Iterator[Path]:
    """A hidden folder beside `out`. It outlasts a kill, Ctrl-C or a full disk, for the next run."""
    target = out.resolve()
    work = target.with_name(f".{target.name[:60]}.unfinished")
    is_resumed = work.exists()
    work.mkdir(parents=True, exist_ok=True)
    try:
        yield work
    except BaseException as error:
        # A mistyped flag must not cost the work of an earlier run.
        is_worth_keeping = is_resumed or not isinstance(error, InputError)
        if not is_worth_keeping or not any(work.iterdir()):
            shutil.rmtree(work)
        raise
    shutil.rmtree(work)


def _remove_all_but(names: set[str], folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in names:
            path.unlink()


def _is_prepared(folder: Path) -> bool:
    return (folder / prepared.VOCABULARIES).is_file()


def _require_only_prepared_files(folder: Path) -> None:
    if not _is_prepared(folder):
        raise InputError(f"{folder} is not a prepared folder, so --overwrite will not replace it.")
    others = sorted({path.name for path in folder.iterdir()} - prepared.file_names())
    if others:
        raise InputError(
            f"{folder} also holds {others[0]}, which --overwrite would delete. Move it away first."
        )
