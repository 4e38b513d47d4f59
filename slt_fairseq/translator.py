"""Translating from Python, with nothing but a checkpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from slt_fairseq.checkpoint import Card, Checkpoint
from slt_fairseq.data.batching import by_length
from slt_fairseq.data.clip import checked_frames
from slt_fairseq.data.formats.features import read_features
from slt_fairseq.decoding.offline import translate_clips
from slt_fairseq.decoding.policies import Policy, WaitK, parse_policy
from slt_fairseq.decoding.session import Session
from slt_fairseq.errors import InputError
from slt_fairseq.extensions import import_user_module
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.stream import Stream, Word

__all__ = ["Stream", "Translator", "Word"]


class Translator:
    def __init__(self, network: Network, card: Card) -> None:
        self.network, self.card = network, card

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], device: str | None = None, dtype: torch.dtype = torch.float32, user_dir: str | os.PathLike[str] | None = None
    ) -> "Translator":
        """Uses the GPU if there is one. Below float32, the text can depend on the batch."""
        if user_dir is not None:
            import_user_module(user_dir)
        checkpoint = Checkpoint(Path(path))
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return cls(checkpoint.network().to(device, dtype), checkpoint.card)

    def translate(
        self,
        clips: Sequence[Any],
        beam: int | None = None,
        lenpen: float | None = None,
        waitk: int | None = None,
        policy: str | Policy | None = None,
    ) -> list[str]:
        """Translate (frames, width) arrays or files. With `waitk` or `policy`, each text is what a stream would commit."""
        if isinstance(clips, str | os.PathLike) or getattr(clips, "ndim", None) == 2:
            raise InputError("translate takes a list of clips. For one clip, pass [clip].")
        frames = [self.frames(clip, f"clip {number}") for number, clip in enumerate(clips)]
        if waitk is not None or policy is not None:
            return [self.stream(waitk, policy, beam, lenpen).replay(clip).text for clip in frames]
        search, texts = self.card.search(beam, lenpen), [""] * len(frames)
        for indices in by_length([len(clip) for clip in frames]):
            for index, found in zip(indices, translate_clips(self.network, [frames[i] for i in indices], search)):
                texts[index] = self.card.corpus.tokenizer.decode(found.tokens)
        return texts

    def stream(self, waitk: int | None = None, policy: str | Policy | None = None, beam: int | None = None, lenpen: float | None = None) -> Stream:
        """Start a sentence. The beam only chooses the words that come after the last frame."""
        if not isinstance(self.network, SimultaneousNetwork):
            raise InputError("--waitk needs a simultaneous model such as simulslt, but this one reads whole clips.")
        if (waitk is None) == (policy is None):
            raise InputError("a stream takes either waitk or policy, such as waitk=3.")
        if not isinstance(policy, Policy):
            policy = parse_policy(policy) if waitk is None and policy is not None else WaitK(cast(int, waitk))
        return Stream(Session(self.network, policy, self.card.search(beam, lenpen)), self.card.corpus)

    def frames(self, clip: Any, name: str = "the clip") -> np.ndarray:
        """The (frames, width) features that the model gets for an array or a file."""
        if isinstance(clip, str | os.PathLike):
            clip, name = read_features(Path(clip)), str(clip)
        return checked_frames(clip, name, self.card.corpus.features.width)
