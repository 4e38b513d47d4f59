"""The streaming baseline: the same network, but it encodes the whole prefix again at each frame."""

from typing import Any

import numpy as np
import torch

from slt_fairseq import Translator, Word
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.decoding.scorers import next_log_probs
from slt_fairseq.nn.layout import Layout
from slt_fairseq.simul import SignAgent
from slt_fairseq.text.symbols import BOS, EOS


class ReencodingStream:
    def __init__(self, translator: Translator, k: int) -> None:
        self.network = translator.network
        self.corpus = translator.spec.corpus
        self.most_tokens = translator.spec.search().max_len
        self.k = k
        self.finished = False
        self.frames: list[np.ndarray] = []
        self.tokens: list[int] = []

    def push(self, frames: np.ndarray) -> list[Word]:
        words = []
        for frame in frames:
            self.frames.append(frame)
            self.encoding = encode_clips(self.network, [np.stack(self.frames)], self.k)
            segments = int(self.encoding.weights.double().sum())
            words += self._write(min(segments - self.k + 1, self.most_tokens))
        return words

    def finish(self) -> list[Word]:
        self.finished = True
        return self._write(self.most_tokens)

    @torch.inference_mode()
    def _write(self, until: int) -> list[Word]:
        known = len(self.tokens)
        if known >= until:
            return []
        decoder = self.network.decoder
        device = self.encoding.memory.device
        source = decoder.project(self.encoding.memory, self.encoding.layout)
        while len(self.tokens) < until:
            previous = torch.tensor([BOS, *self.tokens], device=device)
            sight = self.encoding.sight(torch.arange(len(previous), device=device))
            states = decoder(previous, Layout([len(previous)], device), source, sight)
            token = int(next_log_probs(decoder, states[-1:]).argmax())
            if token == EOS:
                break
            self.tokens.append(token)
        time_ms = self.corpus.features.time_ms(len(self.frames))
        texts = self.corpus.tokenizer.vocabulary.decode(self.tokens[known:])
        return [Word(text, time_ms) for text in texts]


class ReencodingAgent(SignAgent):
    def reset(self) -> None:
        super().reset()
        self.stream: Any = ReencodingStream(self.translator, self.args.waitk)
