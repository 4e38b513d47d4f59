"""A batch of clips with their labels, packed end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.nn.layout import Layout
from slt_fairseq.text.symbols import BOS


def pack_symbols(sequences: Sequence[Sequence[int]]) -> dict[str, Any]:
    """A plain dict, whose tensors fairseq moves to the GPU. The lengths stay on the host."""
    previous = chain.from_iterable([BOS, *sequence][:-1] for sequence in sequences)
    return {
        "symbols": torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64)),
        "previous": torch.from_numpy(np.fromiter(previous, np.int64)),
        "lengths": np.array([len(sequence) for sequence in sequences]),
    }


@dataclass(frozen=True)
class Symbols:
    symbols: Tensor  # (symbols of all clips,)
    previous: Tensor  # the same, with each sequence shifted right
    layout: Layout

    @classmethod
    def of(cls, packed: dict[str, Any]) -> "Symbols":
        return cls(
            packed["symbols"],
            packed["previous"],
            Layout(packed["lengths"], packed["symbols"].device),
        )

    def sequences(self) -> list[list[int]]:
        return [part.tolist() for part in self.symbols.split(self.layout.lengths.tolist())]


@dataclass(frozen=True)
class Batch:
    frames: Tensor  # (frames of all clips, width)
    layout: Layout
    text: Symbols
    glosses: Symbols  # empty for clips without any
    sentence_embeddings: Tensor | None  # (batch, teacher's width)
    teacher_text: Symbols | None  # for sequence-level distillation
    waitk: int | None

    @classmethod
    def of(cls, sample: dict[str, Any]) -> "Batch":
        frames = sample["net_input"]["frames"]
        return cls(
            frames,
            Layout(sample["net_input"]["lengths"], frames.device),
            Symbols.of(sample["text"]),
            Symbols.of(sample["glosses"]),
            sample.get("sentence_embeddings"),
            Symbols.of(sample["teacher_text"]) if "teacher_text" in sample else None,
            sample.get("waitk"),
        )
