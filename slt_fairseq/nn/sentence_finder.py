"""A small network that tells, from the last few seconds, where sentences start and where nobody signs."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from slt_fairseq.nn.embedding import BatchNorm
from slt_fairseq.nn.linear import Linear

INSIDE, START, REST = range(3)
STEP_MS = 160
WINDOW = 12  # steps
LOOKAHEAD = 1  # a step is judged once this many more have arrived
_WIDTH = 96


class SentenceFinder(nn.Module):
    """It sees a fixed window and no positions, so it costs the same in the tenth hour as in the first minute."""

    def __init__(self, feature_width: int, frame_ms: float) -> None:
        super().__init__()
        self.frames_per_step = max(1, round(STEP_MS / frame_ms))
        self.scale = BatchNorm(feature_width, affine=False, eps=1e-10)
        self.content = Linear(feature_width, 2 * _WIDTH)
        self.motion = Linear(feature_width, _WIDTH, bias=False)
        self.step = Linear(3 * _WIDTH, _WIDTH // 2)
        self.hidden = Linear(WINDOW * _WIDTH // 2, 2 * _WIDTH)
        self.output = Linear(2 * _WIDTH, 3)

    def forward(self, steps: Tensor) -> Tensor:
        """(steps, feature width) → (steps - WINDOW, 3) logits, one for each run of WINDOW + 1 steps.

        Each judges the step that lies LOOKAHEAD before its run's end.
        """
        x = self.scale(steps)
        x = torch.cat([self.content(x[1:]).relu(), self.motion(x.diff(dim=0)).abs()], 1)
        windows = F.gelu(self.step(x)).unfold(0, WINDOW, 1).flatten(1)
        return self.output(F.dropout(self.hidden(windows).relu(), 0.1, self.training))
