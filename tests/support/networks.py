"""Small random networks and clips."""

import numpy as np
import torch

from slt_fairseq import Translator
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.data.description import Description
from slt_fairseq.features.frames import FeatureSpec
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig, Sizes
from slt_fairseq.nn.fast_linear import use_fast_linears
from slt_fairseq.nn.layout import Layout
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.text.tokenizer import Normalizer, Vocabulary, fit_tokenizer

CPU = torch.device("cpu")
WIDTH = 6
SMALL = {"embed_dim": 16, "ffn_dim": 24, "heads": 2, "encoder_layers": 2, "decoder_layers": 2}


def layout(*lengths):
    return Layout(lengths, CPU)


def clips(lengths, seed=0):
    random = np.random.default_rng(seed)
    return [random.normal(size=(length, WIDTH)).astype(np.float32) for length in lengths]


def point_clips(points, lengths, seed=0):
    """Random key points in pixels, of which a tenth are missing. Some frames show nobody."""
    random = np.random.default_rng(seed)
    made = []
    for length in lengths:
        clip = random.normal(300, 80, size=(length, points.points, points.dims))
        clip[random.random(clip.shape[:2]) < 0.1] = np.nan
        clip[random.random(length) < 0.1] = np.nan
        made.append(clip.reshape(length, -1).astype(np.float32))
    return made


def translator(
    simultaneous=False, seed=0, text="a b c d e f g h", tokens="word", points=None, **settings
):
    """Untrained, but with no weight at a neutral value, and with boundaries that fire unevenly."""
    torch.manual_seed(seed)
    config = (SimultaneousConfig if simultaneous else NetworkConfig)(**{**SMALL, **settings})
    tokenizer = fit_tokenizer([text], Normalizer(), tokens, bpe_size=30)
    width = WIDTH if points is None else points.width
    features = FeatureSpec(width, 100.0, points=points)
    corpus = Description(features, tokenizer, Vocabulary(("A", "B", "C")), 4, "")
    sizes = Sizes(width, 100.0, len(tokenizer.vocabulary), len(corpus.glosses), points=points)
    network = use_fast_linears(build_network(config, sizes))
    with torch.no_grad():
        for name, value in network.state_dict().items():
            if value.is_floating_point():
                draw = torch.rand_like if "running_var" in name else torch.randn_like
                value.add_(0.2 * draw(value))
    if points is not None:
        network.encoder.frames.geometry.fit(point_clips(points, [20])[0])
    return Translator(network.eval(), ModelSpec(corpus, config, sizes, longest_clip=40, beam=2))
