"""A prepared split as a fairseq dataset."""

from collections.abc import Sequence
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
    """All randomness comes from (seed, epoch, clip), so a restart changes nothing."""

    def __init__(
        self,
        split: Split,
        corpus: Description,
        seed: int | None,
        time_stretch: float = 0.0,
        bucket_batches: int = 0,
        curriculum: int = 0,
    ) -> None:
        """Without a seed the split is for evaluation: sorted by length, and unchanged.

        In the first `curriculum` epochs, training goes from short clips to long ones too.
        """
        self.split = split
        self.corpus = corpus
        self.seed = seed
        self.time_stretch = time_stretch
        self.bucket_batches = bucket_batches
        self.curriculum = curriculum
        self.unit = unit_of(split.texts)
        self.epoch = 1
        self.teacher_tokens: list[list[int]] | None = None
        self.resists_halving = False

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
        if self.seed is None or self.epoch <= self.curriculum:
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
        lengths = self.split.lengths
        if self.bucket_batches:
            clips = max_sentences or max(1, int((max_tokens or 0) / lengths.mean()))
            indices = _sorted_in_pools(indices, lengths, self.bucket_batches * clips)
        return batching.group(indices.tolist(), lengths.tolist(), max_sentences, max_tokens)

    def collater(self, indices: Sequence[int]) -> dict[str, Any]:
        if not indices:
            return {}
        entries = [self.split.entries[index] for index in indices]
        clips = [self._frames(index) for index in indices]
        text = pack_symbols([self.corpus.tokenizer.encode(entry.text) for entry in entries])
        glosses = [self.corpus.glosses.encode(entry.gloss.split()) for entry in entries]
        frames = torch.from_numpy(np.concatenate(clips))
        if self.resists_halving:
            frames = frames.double()  # --fp16 rounds every float32 tensor in a batch
        sample = {
            "id": torch.tensor(indices),
            "nsentences": len(indices),
            "ntokens": len(text["symbols"]),
            "net_input": {
                "frames": frames,
                "lengths": np.array([len(clip) for clip in clips]),
            },
            "text": text,
            "references": [entry.text for entry in entries],
            "unit": self.unit,
            "glosses": pack_symbols(glosses),
        }
        embeddings = self.split.sentence_embeddings
        if embeddings is not None:
            sample["sentence_embeddings"] = torch.from_numpy(np.array(embeddings[list(indices)]))
        if self.teacher_tokens is not None:
            sample["teacher_text"] = pack_symbols([self.teacher_tokens[index] for index in indices])
        return sample

    @staticmethod
    def restore_precision(sample: dict[str, Any]) -> None:
        """Undo `resists_halving`, once fairseq has moved the batch to its device."""
        sample["net_input"]["frames"] = sample["net_input"]["frames"].float()

    def _frames(self, index: int) -> np.ndarray:
        frames = self.split.frames(index)
        if self.seed is None or not self.time_stretch:
            return frames
        random = np.random.default_rng([self.seed, self.epoch, index])
        factor = 1 + random.uniform(-self.time_stretch, self.time_stretch)
        return batching.stretch(frames, factor, blend=self.corpus.features.points is None)


def _sorted_in_pools(order: np.ndarray, lengths: np.ndarray, pool: int) -> np.ndarray:
    """Sort each run of `pool` clips by length. fairseq then shuffles the batches."""
    pools = np.arange(len(order)) // pool
    return order[np.lexsort((lengths[order], pools))]
