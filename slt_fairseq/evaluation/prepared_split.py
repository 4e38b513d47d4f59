"""Running a checkpoint over a prepared split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from slt_fairseq.common.errors import located
from slt_fairseq.data.batching import by_length
from slt_fairseq.data.prepared import PreparedFolder, Split
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.offline import encode_clips, search_clips
from slt_fairseq.inference.translator import Translator, Word
from slt_fairseq.metrics import quality
from slt_fairseq.metrics.analyses import (
    average_similarity_difference,
    cumulative_attention_diagonality,
)
from slt_fairseq.nn.network import Encoding

LONGEST_MAP = 2000  # frames; an attention map is quadratic in them


@dataclass(frozen=True)
class Evaluation:
    translator: Translator
    split: Split

    @classmethod
    def open(cls, checkpoint: Path, folder: Path, split: str) -> "Evaluation":
        translator, prepared = Translator.load(checkpoint), PreparedFolder(folder)
        with located(f"{checkpoint} does not fit {folder}"):
            translator.spec.corpus.require_same_interface(prepared.description)
        return cls(translator, prepared.split(split))

    def encodings(self, waitk: int | None = None) -> Iterator[tuple[list[int], Encoding]]:
        for indices in tqdm(by_length(self.split.lengths), unit="batch", disable=None, leave=False):
            yield (
                indices,
                encode_clips(
                    self.translator.network, [self.split.frames(index) for index in indices], waitk
                ),
            )

    @torch.inference_mode()
    def translations(self, searches: Sequence[Search], waitk: int | None = None) -> list[list[str]]:
        """The split's texts under each search, encoding each clip once. `waitk` masks a whole-sentence beam."""
        texts = [[""] * len(self.split) for _ in searches]
        for indices, encoding in self.encodings(waitk):
            for found, search in zip(texts, searches):
                for index, (best, *_) in zip(
                    indices, search_clips(self.translator.network, encoding, search)
                ):
                    found[index] = self.translator.spec.corpus.tokenizer.decode(best.tokens)
        return texts

    def streams(
        self, policy: str, beam: int | None = None, lenpen: float | None = None
    ) -> Iterator[list[Word]]:
        for index in tqdm(
            range(len(self.split)), desc=policy, unit="clip", disable=None, leave=False
        ):
            yield self.translator.stream(None, policy, beam, lenpen, endless=False).replay(
                self.split.frames(index)
            )

    def scores(self, texts: Sequence[str]) -> dict[str, float]:
        return quality.from_tally(
            quality.tally(texts, self.split.texts, quality.unit_of(self.split.texts))
        )

    def stream_scores(
        self, policy: str, beam: int | None = None, lenpen: float | None = None
    ) -> dict[str, float]:
        """Quality and latency, as `simuleval` would report them."""
        from slt_fairseq.simul.scorers import latencies

        corpus = self.translator.spec.corpus
        streams = list(self.streams(policy, beam, lenpen))
        texts, delays = (
            list(map(self.translator.join, streams)),
            [[word.time_ms for word in words] for words in streams],
        )
        durations = [corpus.features.time_ms(int(frames)) for frames in self.split.lengths]
        lengths = [
            len(text if corpus.tokenizer.unspaced else text.split()) for text in self.split.texts
        ]
        return {
            **self.scores(texts),
            **latencies(delays, durations, lengths),
            "empty": texts.count(""),
        }

    def tune(
        self, beams: Sequence[int], lenpens: Sequence[float], metric: str
    ) -> tuple[tuple[int, float], dict[tuple[int, float], dict[str, float]]]:
        """The best (beam, length penalty), and the scores of all. Ties go to the smaller beam."""
        grid = [
            (beam, lenpen)
            for beam in sorted(beams)
            for lenpen in lenpens[: 1 if beam == 1 else None]
        ]
        found = self.translations([self.translator.spec.search(*setting) for setting in grid])
        scores = dict(zip(grid, map(self.scores, found)))
        return (min if metric == "wer" else max)(
            grid, key=lambda setting: scores[setting][metric]
        ), scores

    def encoder_measures(self) -> tuple[list[float], float | None]:
        """Each layer's mean CAD, and ASD if the folder has sentence embeddings."""
        short = np.flatnonzero(self.split.lengths <= LONGEST_MAP).tolist()
        by_clip = [
            list(map(cumulative_attention_diagonality, self.attention_maps(index)))
            for index in short
        ]
        teacher = self.split.sentence_embeddings
        asd = (
            None
            if teacher is None
            else average_similarity_difference(self._sentence_embeddings(), teacher)
        )
        return np.mean(by_clip, 0).tolist() if by_clip else [], asd

    @torch.inference_mode()
    def _sentence_embeddings(self) -> np.ndarray:
        rows: dict[int, np.ndarray] = {}
        for indices, encoding in self.encodings():
            rows.update(
                zip(
                    indices,
                    self.translator.network.pooling(encoding.states, encoding.layout).cpu().numpy(),
                )
            )
        return np.stack([rows[index] for index in range(len(self.split))])

    def attention_maps(self, index: int) -> list[np.ndarray]:
        """One clip's (steps, steps) map for each encoder layer, averaged over heads, from the first pass."""
        attentions = [
            layer.get_submodule("attention")
            for layer in self.translator.network.encoder.stack.layers
        ]
        maps: list[torch.Tensor] = []
        try:
            for attention in attentions:
                attention.maps = maps  # type: ignore[assignment]
            encode_clips(self.translator.network, [self.split.frames(index)])
        finally:
            for attention in attentions:
                attention.maps = None  # type: ignore[assignment]
        return [weights[0].mean(0).cpu().numpy() for weights in maps[: len(attentions)]]
