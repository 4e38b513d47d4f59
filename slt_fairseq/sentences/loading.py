"""From a checkpoint's sentence finder to cutters."""

from collections.abc import Callable
from functools import partial

import torch

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.sentences.cutter import SentenceCutter
from slt_fairseq.sentences.events import Cutter
from slt_fairseq.sentences.finder import SentenceFinder
from slt_fairseq.sentences.version_1 import DistanceCutter, DistanceFinder


def cutter_maker(spec: ModelSpec, device: torch.device) -> Callable[[bool], Cutter]:
    """Returns a function that makes one cutter a stream, from `SentenceCutter`'s `lead_in`.

    All cutters share the finder's weights.
    """
    spec.require_signing("finding sentences")
    weights = spec.sentence_finder
    if weights is None:
        raise InputError(
            "this checkpoint cannot find sentences. "
            "Teach it with `slt endless CKPT --prepared DIR`."
        )
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        if "version" in weights:
            finder = SentenceFinder(spec.config, spec.sizes)
            finder.load_state_dict(weights)
            return partial(SentenceCutter, finder.to(device).eval(), spec.longest_clip)
        first = DistanceFinder(spec.sizes.feature_width, spec.sizes.frame_ms)
        first.load_state_dict(weights)
        first.to(device).eval()
        return lambda lead_in: DistanceCutter(first, spec.longest_clip)
