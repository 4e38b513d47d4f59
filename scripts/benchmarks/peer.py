"""CTranslate2 on a Transformer of our size with random weights, since it cannot run our models."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

WIDTH = 512
FEED_FORWARD = 2048
HEADS = 8
LAYERS = 2


def write_model(folder: Path, words: int) -> None:
    random = np.random.default_rng(0)

    def weights(*shape: int) -> np.ndarray:
        return random.normal(0, 0.04, shape).astype(np.float32)

    def fill_linear(spec: Any, outputs: int, inputs: int = WIDTH) -> None:
        spec.weight = weights(outputs, inputs)
        spec.bias = weights(outputs)

    def fill_norm(spec: Any) -> None:
        spec.gamma = np.ones(WIDTH, np.float32)
        spec.beta = np.zeros(WIDTH, np.float32)

    def fill_attention(spec: Any, parts: tuple[int, ...]) -> None:
        fill_norm(spec.layer_norm)
        for linear, count in zip(spec.linear, parts):
            fill_linear(linear, count * WIDTH)

    model = ctranslate2.specs.TransformerSpec.from_config(LAYERS, HEADS)
    model.encoder.embeddings[0].weight = weights(words, WIDTH)
    model.decoder.embeddings.weight = weights(words, WIDTH)
    fill_linear(model.decoder.projection, words)
    for side in (model.encoder, model.decoder):
        fill_norm(side.layer_norm)
        for layer in side.layer:
            fill_attention(layer.self_attention, (3, 1))
            fill_norm(layer.ffn.layer_norm)
            fill_linear(layer.ffn.linear_0, FEED_FORWARD)
            fill_linear(layer.ffn.linear_1, WIDTH, FEED_FORWARD)
    for layer in model.decoder.layer:
        fill_attention(layer.attention, (1, 2, 1))
    vocabulary = ["<unk>", "<s>", "</s>", *(f"w{number}" for number in range(words - 3))]
    model.register_source_vocabulary(vocabulary)
    model.register_target_vocabulary(vocabulary)
    model.validate()
    model.optimize()
    folder.mkdir()
    model.save(str(folder))


def decoder(folder: Path, precision: str, words: int) -> Callable[[list[int]], Any]:
    """A function that takes the sources' lengths, and writes this many words for each."""
    threads = int(os.environ["OMP_NUM_THREADS"])
    engine = ctranslate2.Translator(str(folder), compute_type=precision, intra_threads=threads)

    def translate(lengths: list[int]) -> Any:
        sources = [[f"w{place}" for place in range(length)] for length in lengths]
        return engine.translate_batch(
            sources, beam_size=5, min_decoding_length=words, max_decoding_length=words
        )

    return translate
