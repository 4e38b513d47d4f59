"""One training step's loss, from the real criteria but without fairseq's trainer."""

from types import SimpleNamespace

import numpy as np
import torch
from fairseq.criterions import CRITERION_DATACLASS_REGISTRY, CRITERION_REGISTRY
from fairseq.utils import apply_to_sample
from omegaconf import OmegaConf

import slt_fairseq.tasks  # noqa: F401  (registers the criteria)
from slt_fairseq.data.batch import pack_symbols
from slt_fairseq.models.architectures import SignModel
from slt_fairseq.text.symbols import EOS

LENGTHS = (9, 14, 1, 6)
TEXTS = ([4, 5, 5, EOS], [6, EOS], [7, 8, EOS], [9, 4, EOS])
GLOSSES = ([4, 5], [6, 6, 4], [4, 5], [])  # one frame is too short for the third clip's
WAITK = 2


def sample(clips, texts=TEXTS, glosses=GLOSSES, device="cpu"):
    sentences = torch.randn(len(clips), 5, generator=torch.Generator().manual_seed(1))
    on_host = {
        "nsentences": len(clips),
        "ntokens": sum(map(len, texts)),
        "net_input": {
            "frames": torch.from_numpy(np.concatenate(clips)),
            "lengths": np.array([len(clip) for clip in clips]),
        },
        "text": pack_symbols(texts),
        "glosses": pack_symbols(glosses),
        "sentence_embeddings": sentences,
        "waitk": WAITK,
    }
    return apply_to_sample(lambda tensor: tensor.to(device), on_host)


def loss_and_log(name, network, batch, teacher=None, **settings):
    """The criterion is in training mode, and the network in whichever mode it came."""
    model = SignModel(network)
    task = SimpleNamespace(model=model, is_training=False, teacher=teacher)
    config = OmegaConf.structured(CRITERION_DATACLASS_REGISTRY[name](**settings))
    loss, _, log = CRITERION_REGISTRY[name](config, task)(model, batch)
    return loss, log
