"""Writing one prepared folder from the clips of its splits."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.findings import Findings, listing
from slt_fairseq.corpora.leaks import Content, Stored, find_leaks
from slt_fairseq.corpora.splits import Splits
from slt_fairseq.data import prepared
from slt_fairseq.data.clip_frames import GlossFrames, SigningFrames
from slt_fairseq.data.description import Description
from slt_fairseq.data.frame_store import FrameStore
from slt_fairseq.data.gaps import Plan, plan_passages
from slt_fairseq.data.passages import Passage, Piece
from slt_fairseq.data.prepared import Entry
from slt_fairseq.data.settings import FolderSettings, TextSettings
from slt_fairseq.features.glosses import split_glosses
from slt_fairseq.text.tokenizer import Tokenizer, Vocabulary


class FolderWriter:
    """Builds the folder inside `work`, beside journals by which a later run goes on."""

    def __init__(
        self,
        work: Path,
        source: SigningFrames | GlossFrames,
        text: TextSettings,
        settings: FolderSettings,
        findings: Findings,
    ) -> None:
        self.folder = work / "folder"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._work = work
        self._source = source
        self._text = text
        self._settings = settings
        self._findings = findings
        self._stored: dict[str, Stored] = {}
        self._leaks: dict[str, int] = {}
        self.files: set[str] = set()  # what this run wrote; an earlier one may have left others

    def write_frames(self, splits: Splits) -> Splits:
        """Returns the clips that could be read. The others are in the findings."""
        for name, clips in splits.items():
            stored: list[tuple[Clip, Content]] = []
            with self._store(prepared.features_name(name, self._settings.store)) as store:
                for clip in tqdm(clips, desc=name, unit="clip", disable=None, leave=False):
                    with self._findings.row(clip.place, clip):
                        stored.append((clip, self._add(store, clip)))
            if store.reused:
                self._findings.notice(
                    f"{name}: {store.reused} clips were kept from an earlier run."
                )
            self._stored[name] = stored
        return {name: [clip for clip, _ in stored] for name, stored in self._stored.items()}

    def check_leaks(self) -> None:
        leaks = find_leaks(self._stored)
        if leaks and not self._settings.allow_leaks:
            advice = (
                "Scores would look better than they are. Remove such clips from one split, "
                "or pass --allow-leaks if this is meant."
            )
            raise InputError(listing(list(map(str, leaks)), advice))
        for leak in leaks:
            self._findings.notice(str(leak))
        self._leaks = dict(Counter(leak.split for leak in leaks))

    def write_passages(self) -> None:
        source = self._source
        if not isinstance(source, SigningFrames) or source.features is None:
            return
        left_out = self._findings.left_out
        plans = list(plan_passages(self._stored, left_out, source.features, source.reader.length))
        for split in dict.fromkeys(plan.split for plan in plans):
            with self._store(prepared.gaps_name(split, self._settings.store)) as store:
                passages = (
                    passage.to_plain()
                    for plan in plans
                    if plan.split == split
                    for passage in self._passages(plan, source, store)
                )
                self._write_json(prepared.passages_name(split), passages)

    def _passages(self, plan: Plan, source: SigningFrames, store: FrameStore) -> Iterator[Passage]:
        """A gap that cannot be read whole breaks the passage."""
        runs: list[tuple[int, list[Piece]]] = []
        reached = None
        for part in plan.parts:
            piece = Piece(part.clip, part.end - part.first)
            if part.clip is None:
                offset = store.frame_count
                try:
                    gap = source.gap(plan.recording, part.first, part.end)
                    content = store.add(partial(source.origin, gap), partial(source.read_gap, gap))
                except InputError:  # nobody labelled these frames, so nothing is lost
                    continue
                piece = Piece(None, content.frames, offset)
            if part.first != reached:
                runs.append((part.first, []))
            runs[-1][1].append(piece)
            reached = part.first + piece.length
        recording = f"{plan.recording.absolute().parent.name}/{plan.recording.name}"
        for start, pieces in runs:
            yield Passage(recording, start, tuple(pieces))

    def write_labels(self, tokenizer: Tokenizer, vectors: np.ndarray | None) -> None:
        """The manifests, the vocabularies and the config."""
        digests = {name: self._write_manifest(name) for name in self._stored}
        train = [clip for clip, _ in self._stored["train"]]
        glosses = Vocabulary(())
        if isinstance(self._source, SigningFrames):
            glosses = Vocabulary.of(split_glosses(clip.gloss) for clip in train)
        assert self._source.features is not None
        description = Description(
            self._source.features,
            tokenizer,
            glosses,
            longest_text=max(len(tokenizer.pieces(clip.text)) for clip in train),
            fingerprint=digests["train"][:16] + digests["dev"][:16],
            leaks=self._leaks,
        )
        config = prepared.folder_config(description, list(self._stored), self._settings.store)
        self._write_json(prepared.VOCABULARIES, [config.pop("vocabularies")], indent=1)
        self._write_json(prepared.CONFIG, [config], indent=1)
        if vectors is not None:
            np.save(self.folder / prepared.VECTORS, vectors)
            self.files.add(prepared.VECTORS)

    def _write_manifest(self, split: str) -> str:
        """Returns a digest of the split's labels and frames."""
        digest = hashlib.sha256()
        self.files.add(prepared.manifest_name(split))
        with (self.folder / prepared.manifest_name(split)).open("w", encoding="utf-8") as file:
            for clip, content in self._stored[split]:
                text = self._text.normalize(clip.text)
                gloss = " ".join(split_glosses(clip.gloss))
                entry = Entry(clip.id, content.frames, text, gloss, clip.signer, clip.language)
                line = json.dumps(asdict(entry), ensure_ascii=False)
                file.write(f"{line}\n")
                digest.update(content.digest + line.encode())
        return digest.hexdigest()

    def _write_json(self, name: str, values: Iterable[Any], indent: int | None = None) -> None:
        self.files.add(name)
        with (self.folder / name).open("w", encoding="utf-8") as file:
            for value in values:
                file.write(json.dumps(value, ensure_ascii=False, indent=indent) + "\n")

    @contextmanager
    def _store(self, name: str) -> Iterator[FrameStore]:
        self.files.add(name)
        width = self._source.features.width if self._source.features else 0
        dtype = prepared.STORED_TYPES[self._settings.store]
        journal = self._work / f"{name}.journal"
        with closing(FrameStore(self.folder / name, journal, width, dtype)) as store:
            yield store
            store.finish()

    def _add(self, store: FrameStore, clip: Clip) -> Content:
        return store.add(partial(self._source.origin, clip), partial(self._source.read, clip))
