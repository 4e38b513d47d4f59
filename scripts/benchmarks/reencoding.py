"""The streaming baseline: the same network, but it encodes the whole prefix again at each frame."""

from typing import Any

import numpy as np
import torch

from slt_fairseq import Translator, Word
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.decoding.scorers import next_log_probs
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.network import Encoding
from slt_fairseq.simul import SignAgent
from slt_fairseq.text.symbols import BOS, EOS


class ReencodingStream:
    def __init__(self, translator: Translator, k: int) -> None:
        self.translator, self.k, self.finished = translator, k, False
        self.frames: list[np.ndarray] = []
        self.tokens: list[int] = []

    def push(self, frames: np.ndarray) -> list[Word]:
        words = []
        for frame in frames:
            self.frames.append(frame)
            self.encoding = encode_clips(self.translator.network, [np.stack(self.frames)], self.k)
            words += self._write(
                self.encoding, int(self.encoding.weights.double().sum()) - self.k + 1
            )
        return words

    def finish(self) -> list[Word]:
        self.finished = True
        return self._write(self.encoding, 10**9)

    @torch.inference_mode()
    def _write(self, encoding: Encoding, until: int) -> list[Word]:
        decoder, spec, known = (
            self.translator.network.decoder,
            self.translator.spec,
            len(self.tokens),
        )
        device, until = encoding.memory.device, min(until, spec.search().max_len)
        source = decoder.project(encoding.memory, encoding.layout) if known < until else []
        while len(self.tokens) < until:
            previous = torch.tensor([BOS, *self.tokens], device=device)
            sight = encoding.sight(torch.arange(len(previous), device=device))
            states = decoder(previous, Layout([len(previous)], device), source, sight)
            if (token := int(next_log_probs(decoder, states[-1:]).argmax())) == EOS:
                break
            self.tokens.append(token)
        texts = spec.corpus.tokenizer.vocabulary.decode(self.tokens[known:])
        return [Word(text, spec.corpus.features.time_ms(len(self.frames))) for text in texts]


class ReencodingAgent(SignAgent):
    def reset(self) -> None:
        super().reset()
        self.stream: Any = ReencodingStream(self.translator, self.args.waitk)
