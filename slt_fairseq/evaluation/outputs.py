"""What a model wrote for a list of clips, and how late."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from tqdm import tqdm

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.inference.inputs import Input
from slt_fairseq.inference.translator import Translator, Word

logger = logging.getLogger(__name__)

# A function that reads a clip as checked (frames, width), or the glosses that a model translates.
Source = Callable[[], np.ndarray] | str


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
    translator: Translator, sources: Sequence[Source], names: Sequence[str], **decoding: Any
) -> Outputs:
    """Translate each clip as one sentence. The error for bad clips lists them all."""
    inputs = map(_as_input, sources, names)
    results = translator.run(inputs, endless=False, **decoding)
    outputs = Outputs([], [], [], translator.spec.corpus.tokenizer.unspaced)
    errors = []
    for name, result in zip(tqdm(names, unit="clip", disable=None, leave=False), results):
        if result.error:
            errors.append(result.error)
        if result.notice:
            logger.warning("%s: %s", name, result.notice)
        outputs.texts.append(result.text)
        outputs.words.append(result.words)
        outputs.durations_ms.append(result.duration_ms)
    if errors:
        summary = f"{len(errors)} of {len(names)} clips cannot be read, so nothing was scored."
        raise InputError("\n  ".join([f"{summary} {errors[0]}", *errors[1:]]))
    return outputs


def own_policy(spec: ModelSpec) -> str | None:
    """What the model streams by when nobody says. None for one that reads whole clips."""
    return (spec.policy or "waitk:3") if spec.simultaneous else None


def named_policy(spec: ModelSpec, decoding: Mapping[str, Any]) -> str | None:
    """The policy that these keywords of `Translator.translate` ask for, if any."""
    if decoding.get("waitk") is not None:
        return f"waitk:{decoding['waitk']}"
    if decoding.get("live"):
        return spec.policy or "its own policy"
    return decoding.get("policy")


def streaming(spec: ModelSpec, decoding: Mapping[str, Any]) -> dict[str, Any]:
    """These keywords, with the model's own policy if they name none."""
    if named_policy(spec, decoding) is not None:
        return dict(decoding)
    return {**decoding, "policy": own_policy(spec)}


def _as_input(source: Source, name: str) -> Input | str:
    if isinstance(source, str):
        return source
    read = cache(source)
    return Input(name, lambda: len(read()), lambda: [read()])
