"""Running a checkpoint over a prepared split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from slt_fairseq.common.errors import located
from slt_fairseq.data.batching import by_length
from slt_fairseq.data.prepared import Entry, PreparedFolder, Split
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.offline import encode_clips, search_batch, search_together
from slt_fairseq.evaluation.outputs import Outputs, translate_all
from slt_fairseq.evaluation.scoring import Location
from slt_fairseq.inference.translator import Translator
from slt_fairseq.metrics.quality import quick_scores


@dataclass(frozen=True)
class Evaluation:
    """A model, and the clips of a prepared split that it is measured on."""

    translator: Translator
    split: Split
    indices: Sequence[int]  # in the split; every result is in this order
    warning: str | None = None  # why scores on this folder cannot be trusted

    @classmethod
    def open(
        cls,
        checkpoint: Location,
        folder: Location,
        split: str,
        device: str | None = None,
        precision: str | None = None,
    ) -> "Evaluation":
        translator = Translator.load(checkpoint, device, precision=precision)
        prepared = PreparedFolder(Path(folder))
        with located(f"{checkpoint} does not fit {folder}"):
            translator.spec.corpus.require_same_interface(prepared.description)
        clips = prepared.split(split)
        warning = prepared.description.leak_warning
        return cls(translator, clips, range(len(clips)), warning)

    def at_most(self, count: int) -> "Evaluation":
        """The same model on a sample of the clips, which is the same every time."""
        if len(self.indices) <= count:
            return self
        sample = np.random.default_rng(0).choice(self.indices, count, replace=False)
        return replace(self, indices=sorted(sample.tolist()))

    @property
    def entries(self) -> list[Entry]:
        return [self.split.entries[index] for index in self.indices]

    @property
    def references(self) -> list[str]:
        return [entry.text for entry in self.entries]

    def run(self, **decoding: Any) -> Outputs:
        """Translate each clip as one sentence. `decoding` is as for `Translator.translate`."""
        sources = [partial(self.split.frames, index) for index in self.indices]
        names = [entry.id for entry in self.entries]
        return translate_all(self.translator, sources, names, **decoding)

    def batches(self) -> Iterator[tuple[list[int], list[np.ndarray]]]:
        """Clips of similar length, each (frames, width), with their places in `indices`."""
        batches = by_length([entry.frames for entry in self.entries])
        for places in tqdm(batches, unit="batch", disable=None, leave=False):
            yield places, [self.split.frames(self.indices[place]) for place in places]

    def translations(self, searches: Sequence[Search], waitk: int | None = None) -> list[list[str]]:
        """The texts of whole clips under each search, encoding each clip once.

        With `waitk`, this is the SimulSLT paper's beam under wait-k masks, which is no stream.
        """
        tokenizer = self.translator.spec.corpus.tokenizer
        texts = [[""] * len(self.indices) for _ in searches]
        networks = self.translator.plan().networks
        for places, clips in self.batches():
            encodings = [encode_clips(network, clips, waitk) for network in networks]
            for own_texts, search in zip(texts, searches):
                if search.consensus:
                    found = search_batch(networks, clips, search, waitk)
                else:
                    found = search_together(networks, encodings, search)
                for place, (best, *_) in zip(places, found):
                    own_texts[place] = tokenizer.decode(best.tokens)
        return texts

    def scores(self, texts: Sequence[str]) -> dict[str, float]:
        return quick_scores(texts, self.references)

    def stream_scores(
        self, policy: str, beam: int | None = None, lenpen: float | None = None, **decoding: Any
    ) -> dict[str, float]:
        """Quality and latency, as `simuleval` would report them."""
        outputs = self.run(policy=policy, beam=beam, lenpen=lenpen, **decoding)
        lags = outputs.lags(self.references)
        return {**self.scores(outputs.texts), **lags, "empty": outputs.texts.count("")}
