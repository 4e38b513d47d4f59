"""Running a sentence finder on frames that arrive in chunks."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.sentences.finder import WINDOW, SentenceFinder


class Chances(NamedTuple):
    """A `Judgement` of one moment as probabilities. Both are (lookahead + 1,), by age."""

    signing: np.ndarray
    ends: np.ndarray


class Judge:
    """Keeps the little of one stream that the next judgement depends on."""

    def __init__(self, finder: SentenceFinder) -> None:
        self._finder = finder
        self._known = 0  # frames at the start of `_selected` that are there only as context
        self._selected: Tensor | None = None
        self._steps: Tensor | None = None  # the last WINDOW - 1

    @torch.inference_mode()
    def read(self, frames: Tensor) -> list[Chances]:
        """Read (frames, width). Returns a judgement for each step that they complete."""
        steps = self._new_steps(frames)
        if steps is None:
            return []
        if self._steps is None:  # as if the first step had been held before the recording
            self._steps = steps[:1].expand(WINDOW - 1, -1)
        steps = torch.cat([self._steps, steps])
        self._steps = steps[1 - WINDOW :].clone()
        judgement = self._finder(steps)
        signing = judgement.signing.sigmoid().cpu().numpy()
        ends = judgement.ends.softmax(1)[:, :-1].cpu().numpy()
        return list(map(Chances, signing, ends))

    def _new_steps(self, frames: Tensor) -> Tensor | None:
        measures = self._finder.measures
        selected = measures.select(frames)
        if self._selected is not None:
            selected = torch.cat([self._selected, selected])
        known = self._known
        stop = len(selected) - (len(selected) - known) % self._finder.frames_per_step
        self._known = min(stop, measures.context)
        self._selected = selected[stop - self._known :].clone()
        if stop == known:
            return None
        return self._finder.as_steps(measures(selected[:stop])[known:])
