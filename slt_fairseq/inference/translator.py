"""Translating from Python, with nothing but a checkpoint."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.extensions import import_user_module
from slt_fairseq.data.batching import by_length
from slt_fairseq.decoding.offline import translate_clips
from slt_fairseq.decoding.policies import Policy, WaitK, parse_policy
from slt_fairseq.decoding.session import Session, WholeSentence
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.inference.stream import Stream, Word
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.sentences.cutter import SentenceCutter
from slt_fairseq.sentences.finder import SentenceFinder

__all__ = ["Stream", "Translator", "Word"]
Location = str | os.PathLike[str]


class Translator:
    def __init__(
        self, network: Network, spec: ModelSpec, options: ReadOptions | None = None
    ) -> None:
        self.network, self.spec = network, spec
        self.reader = ClipReader.of_model(spec.corpus.features, options)

    @classmethod
    def load(
        cls,
        path: Location,
        device: str | None = None,
        dtype: torch.dtype = torch.float32,
        user_dir: Location | None = None,
        **reading: Any,
    ) -> "Translator":
        """Uses the GPU if there is one. Below float32, the text can depend on the batch.

        `reading` takes frame_encoder, source_fps and crop, as `slt translate` does.
        """
        if user_dir is not None:
            import_user_module(user_dir)
        checkpoint = Checkpoint(Path(path))
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return cls(checkpoint.network().to(device, dtype), checkpoint.spec, ReadOptions(**reading))

    def translate(
        self,
        clips: Sequence[Any],
        beam: int | None = None,
        lenpen: float | None = None,
        waitk: int | None = None,
        policy: str | Policy | None = None,
        endless: bool | None = None,
        ctc_weight: float | None = None,
    ) -> list[str]:
        """Translate (frames, width) arrays or files. With `waitk` or `policy`, each text is what a stream commits.

        By default a clip much longer than the training clips is split into sentences, or refused if it cannot be.
        """
        if isinstance(clips, str | os.PathLike) or getattr(clips, "ndim", None) == 2:
            raise InputError("translate takes a list of clips. For one clip, pass [clip].")
        frames = [self.frames(clip, f"clip {number}") for number, clip in enumerate(clips)]
        splits = []
        for number, clip in enumerate(frames):
            with located(
                clips[number] if isinstance(clips[number], str | os.PathLike) else f"clip {number}"
            ):
                splits.append(self.spec.should_split(len(clip), endless))
        texts = {
            number: self.join(
                self.stream(waitk, policy, beam, lenpen, split, ctc_weight).replay(clip)
            )
            for number, (clip, split) in enumerate(zip(frames, splits))
            if split or waitk is not None or policy is not None
        }
        whole, search = (
            [number for number in range(len(frames)) if number not in texts],
            self.spec.search(beam, lenpen, ctc_weight),
        )
        for batch in by_length([len(frames[number]) for number in whole]):
            numbers = [whole[index] for index in batch]
            for number, found in zip(
                numbers, translate_clips(self.network, [frames[n] for n in numbers], search)
            ):
                texts[number] = self.spec.corpus.tokenizer.decode(found.tokens)
        return [texts[number] for number in range(len(frames))]

    def stream(
        self,
        waitk: int | None = None,
        policy: str | Policy | None = None,
        beam: int | None = None,
        lenpen: float | None = None,
        endless: bool | None = None,
        ctc_weight: float | None = None,
    ) -> Stream:
        """Start a stream of one sentence or, if `endless`, of any number.

        Without `waitk` or `policy`, words come when their sentence ends. The beam only chooses those words.
        `endless=False` lifts the limit on how much longer than the training clips the one sentence may be.
        """
        search = self.spec.search(beam, lenpen, ctc_weight)
        new_session: Callable[[], Session | WholeSentence] = partial(
            WholeSentence, self.network, search
        )
        if waitk is not None and policy is not None:
            raise InputError("give waitk or policy, not both.")
        if waitk is not None or policy is not None:
            if not isinstance(self.network, SimultaneousNetwork):
                raise InputError(
                    "--waitk needs a simultaneous model such as simulslt, but this one reads whole clips."
                )
            chosen = parse_policy(policy) if isinstance(policy, str) else policy or WaitK(waitk)  # type: ignore[arg-type]
            chosen.check_fits(self.network)
            new_session = partial(Session, self.network, chosen, search)
        cutter = SentenceCutter(self._finder, self.spec.longest_clip) if endless else None
        return Stream(new_session, self.spec, self._device, cutter, any_length=endless is False)

    def join(self, words: Iterable[Word]) -> str:
        return ("" if self.spec.corpus.tokenizer.unspaced else " ").join(
            word.text for word in words
        )

    def frames(self, clip: Any, name: str = "the clip") -> np.ndarray:
        """The (frames, width) features that the model gets for an array or a file."""
        if isinstance(clip, str | os.PathLike):
            return self.reader.read(Path(clip))
        return self.spec.corpus.features.checked(clip, name)

    @property
    def _device(self) -> torch.device:
        return self.network.decoder.output.weight.device

    @cached_property
    def _finder(self) -> SentenceFinder:
        if self.spec.sentence_finder is None:
            raise InputError(
                "this checkpoint cannot find sentences. Teach it with `slt endless CKPT --prepared DIR`."
            )
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            finder = SentenceFinder(self.spec.sizes.feature_width, self.spec.sizes.frame_ms)
            finder.load_state_dict(self.spec.sentence_finder)
        return finder.to(self._device).eval()
