"""The offline model that a simultaneous one is distilled from."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import located
from slt_fairseq.common.files import read_lines, write_lines
from slt_fairseq.data.batching import by_length
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import Split
from slt_fairseq.decoding.offline import translate_clips

logger = logging.getLogger(__name__)

Tokens = list[int]


class Teacher:
    def __init__(self, path: str, corpus: Description, device: torch.device) -> None:
        checkpoint = Checkpoint(find_checkpoint(path))
        with located(f"the teacher {path}"):
            checkpoint.spec.corpus.require_same_interface(corpus)
        self.network = checkpoint.network().to(device)
        self.search = checkpoint.spec.search()
        self.corpus = corpus

    def translations(self, split: Split, folder: Path | None) -> list[Tokens]:
        """Each clip's translation. The ranks share the work, and `folder` keeps it for a restart.

        Only the rank that saves gives a folder.
        """
        cache = folder / f"teacher-{self._digest(split)}.jsonl" if folder else None
        kept = None
        if cache and cache.exists():
            kept = [json.loads(line) for line in read_lines(cache)]
        kept = _from_all_ranks(kept)[0]
        if kept is not None:
            return kept
        logger.info(f"the teacher is translating {len(split)} clips")
        found: dict[int, Tokens] = {}
        for share in _from_all_ranks(self._translate_share(split)):
            found.update(share)
        tokens = [found[index] for index in range(len(split))]
        if cache:
            write_lines(cache, map(json.dumps, tokens))
        return tokens

    def _translate_share(self, split: Split) -> dict[int, Tokens]:
        batches = by_length(split.lengths)
        if distributed.is_initialized():
            batches = batches[distributed.get_rank() :: distributed.get_world_size()]
        tokens = {}
        for indices in batches:
            clips = [split.frames(index) for index in indices]
            for index, best in zip(indices, translate_clips(self.network, clips, self.search)):
                tokens[index] = best.tokens
        return tokens

    def _digest(self, split: Split) -> str:
        """Of all that the translations depend on."""
        digest = hashlib.sha256(f"{self.corpus.fingerprint} {split.name} {self.search}".encode())
        for weight in self.network.state_dict().values():
            digest.update(weight.cpu().numpy().tobytes())
        return digest.hexdigest()[:16]


def _from_all_ranks(value: Any) -> list[Any]:
    if not distributed.is_initialized():
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
