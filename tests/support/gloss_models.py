"""A small random model whose source is glosses."""

from dataclasses import replace

from slt_fairseq import Translator
from slt_fairseq.features.glosses import gloss_spec
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.text.symbols import SPECIALS
from support import networks


def gloss_model(simultaneous=False):
    """An untrained model that translates the glosses A, B and C."""
    spec = networks.translator(simultaneous).spec
    features = gloss_spec(["A B C"])
    corpus = replace(spec.corpus, features=features)
    sizes = replace(
        spec.sizes, feature_width=1, frame_ms=1000.0, glosses=0, source_glosses=len(SPECIALS) + 3
    )
    network = build_network(spec.config, sizes).eval()
    return Translator(network, replace(spec, corpus=corpus, sizes=sizes))
