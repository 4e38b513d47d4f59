"""A prepared split as a fairseq dataset."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset

from slt_fairseq.data import batching
from slt_fairseq.data.batch import pack_symbols
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import Split
from slt_fairseq.metrics.quality import unit_of


class SignDataset(FairseqDataset):
    """All randomness comes from (seed, epoch, clip), so a resumed run sees what an unbroken one would."""

    def __init__(
        self, split: Split, corpus: Description, seed: int | None, time_stretch: float = 0.0
    ) -> None:
        """Without a seed the split is for evaluation: sorted by length, and unchanged."""
        self.split, self.corpus, self.seed, self.time_stretch = split, corpus, seed, time_stretch
        self.unit = unit_of(split.texts)
        self.epoch = 1
        self.teacher_tokens: list[list[int]] | None = None

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, index: int) -> int:
        return index

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return self.seed is None  # fairseq would otherwise freeze the first epoch's batches

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def ordered_indices(self) -> np.ndarray:
        if self.seed is None:
            return np.argsort(self.split.lengths, kind="stable")
        return np.random.default_rng([self.seed, self.epoch]).permutation(len(self))

    def filter_indices_by_size(
        self, indices: np.ndarray, max_sizes: Any
    ) -> tuple[np.ndarray, list[int]]:
        return indices, []

    def batch_by_size(
        self,
        indices: np.ndarray,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        **_: Any,
    ) -> list[list[int]]:
        return batching.group(
            indices.tolist(), self.split.lengths.tolist(), max_sentences, max_tokens
        )

    def collater(self, indices: Sequence[int]) -> dict[str, Any]:
        if not indices:
            return {}
        entries = [self.split.entries[index] for index in indices]
        clips = [self._frames(index) for index in indices]
        text = pack_symbols([self.corpus.tokenizer.encode(entry.text) for entry in entries])
        glosses = [self.corpus.glosses.encode(entry.gloss.split()) for entry in entries]
        sample = {
            "id": torch.tensor(indices),
            "nsentences": len(indices),
            "ntokens": len(text["symbols"]),
            "net_input": {
                "frames": torch.from_numpy(np.concatenate(clips)),
                "lengths": np.array([len(clip) for clip in clips]),
            },
            "text": text,
            "references": [entry.text for entry in entries],
            "unit": self.unit,
            "glosses": pack_symbols(glosses),
            "ctc_steps": np.array(
                [len(row) + sum(a == b for a, b in pairwise(row)) for row in glosses]
            ),
        }
        if (embeddings := self.split.sentence_embeddings) is not None:
            sample["sentence_embeddings"] = torch.from_numpy(np.array(embeddings[list(indices)]))
        if self.teacher_tokens is not None:
            sample["teacher_text"] = pack_symbols([self.teacher_tokens[index] for index in indices])
        return sample

    def _frames(self, index: int) -> np.ndarray:
        frames = self.split.frames(index)
        if self.seed is None or not self.time_stretch:
            return frames
        random = np.random.default_rng([self.seed, self.epoch, index])
        return batching.stretch(frames, 1 + random.uniform(-self.time_stretch, self.time_stretch))
