"""What a model wrote for a list of clips, and how late."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.inference.translator import Translator, Word


@dataclass(frozen=True)
class Outputs:
    """Each list has an entry for each clip."""

    texts: list[str]
    words: list[list[Word]]
    durations_ms: list[float]
    unspaced: bool  # whether a word is a character

    def lags(self, references: Sequence[str]) -> dict[str, float]:
        """LAAL, AL, AP and DAL, as SimulEval computes them."""
        delays = [[word.time_ms for word in words] for words in self.words]
        return self.lags_of(delays, references)

    def lags_of(
        self, delays: Sequence[Sequence[float]], references: Sequence[str]
    ) -> dict[str, float]:
        """The same, had each clip's words come at these times."""
        from slt_fairseq.simul.scorers import latencies  # SimulEval is slow to import

        lengths = [len(text if self.unspaced else text.split()) for text in references]
        return latencies(delays, self.durations_ms, lengths)


def translate_all(
    translator: Translator, clips: Iterable[Any], names: Sequence[str], **decoding: Any
) -> Outputs:
    """Translate each clip as one sentence."""
    outputs = Outputs([], [], [], translator.spec.corpus.tokenizer.unspaced)
    for clip in tqdm(clips, total=len(names), unit="clip", disable=None, leave=False):
        words = translator.stream(endless=False, **decoding).replay(clip)
        outputs.texts.append(translator.join(words))
        outputs.words.append(words)
        outputs.durations_ms.append(translator.spec.corpus.features.time_ms(len(clip)))
    return outputs


def own_policy(spec: ModelSpec) -> str | None:
    """What the model streams by when nobody says. None for one that reads whole clips."""
    return (spec.policy or "waitk:3") if spec.simultaneous else None
