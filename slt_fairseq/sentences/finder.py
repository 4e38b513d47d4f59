"""A small network that tells, from the last two seconds, where sentences start and where nobody signs."""

import torch
from torch import Tensor, nn

from slt_fairseq.nn.embedding import BatchNorm

INSIDE, START, REST = range(3)
STEP_MS = 160
WINDOW = 12  # steps before the newest
LOOKAHEAD = 1  # a step is judged once this many more have arrived
_WIDTH = 128
_POSTURE_WIDTH = 64


class SentenceFinder(nn.Module):
    """It sees a fixed window and no positions, so it costs the same in the tenth hour as in the first minute.

    It reads how far the window's steps lie from each other. What they show counts only if it was trained on real
    rests: given made-up ones, it learns to tell those from real ones.
    """

    def __init__(self, feature_width: int, frame_ms: float, knows_rest: bool = False) -> None:
        super().__init__()
        self.frames_per_step = max(1, round(STEP_MS / frame_ms))
        self.knows_rest: Tensor
        self.register_buffer("knows_rest", torch.tensor(float(knows_rest)))
        self.least_movement: Tensor  # that counts as signing
        self.register_buffer("least_movement", torch.tensor(0.0))
        self.scale = BatchNorm(feature_width, affine=False, eps=1e-10)
        self.motion = nn.Linear(WINDOW * (WINDOW + 1) // 2, _WIDTH)
        self.posture = nn.Sequential(
            nn.Linear(feature_width, _POSTURE_WIDTH),
            nn.ReLU(),
            nn.Linear(_POSTURE_WIDTH, _WIDTH, bias=False),
        )
        self.judge = nn.Sequential(
            nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 3)
        )

    def movement(self, steps: Tensor) -> float:
        """The greatest distance between any two of these (steps, feature width)."""
        return float(torch.pdist(self.scale(steps)).max()) if len(steps) > 1 else 0.0

    def forward(self, steps: Tensor) -> Tensor:
        """(steps, feature width) → (steps - WINDOW, 3) logits, one for each run of WINDOW + 1 steps.

        Each judges the step that lies LOOKAHEAD before its run's end.
        """
        x = self.scale(steps)
        runs = x.unfold(0, WINDOW + 1, 1)
        products = runs.mT @ runs / x.shape[1]
        squares = products.diagonal(dim1=1, dim2=2)
        first, second = torch.triu_indices(WINDOW + 1, WINDOW + 1, 1, device=x.device)
        distances = (
            squares[:, first] + squares[:, second] - 2 * products[:, first, second]
        ).clamp_min(0)
        posture = self.posture(runs[:, :, WINDOW - LOOKAHEAD])
        return self.judge(self.motion((distances + 1e-3).log()) + self.knows_rest * posture)
