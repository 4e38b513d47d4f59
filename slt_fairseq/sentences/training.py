"""Training a sentence finder on a corpus's clips, joined end to end with rests between them."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from tqdm import trange

from slt_fairseq.data.prepared import Split
from slt_fairseq.sentences.finder import INSIDE, LOOKAHEAD, REST, START, WINDOW, SentenceFinder

_CLIPS_A_BATCH = 24
_LEAST_MOVEMENT = 0.65  # of that in a typical sentence's first steps


class JoinedClips:
    """Makes up uncut recordings. Without real rests, a rest is a held frame that drifts a little."""

    def __init__(
        self, split: Split, frames_per_step: int, rests: Sequence[np.ndarray], seed: int
    ) -> None:
        self.split, self.size, self.random = split, frames_per_step, np.random.default_rng(seed)
        self.rests = [self.steps(rest) for rest in rests]

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns (steps, width) features and (steps,) labels."""
        clips = [
            self.steps(self.split.frames(i))
            for i in self.random.integers(len(self.split), size=_CLIPS_A_BATCH)
        ]
        steps = np.concatenate(clips)
        deviations = steps - steps.mean(0)
        parts, labels = [], []
        for clip, following in zip(clips, clips[1:] + clips[:1]):
            rest = self._rest(
                [clip[-1], following[0], steps[self.random.integers(len(steps))]], deviations
            )
            parts += [clip, rest]
            labels += [START, *[INSIDE] * (len(clip) - 1), *[REST] * len(rest)]
        return np.concatenate(parts).astype(np.float32), np.array(labels)

    def steps(self, frames: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return frames
        starts = np.arange(0, len(frames), self.size)
        return np.add.reduceat(frames, starts) / np.diff(starts, append=len(frames))[:, None]

    def _rest(self, postures: list[np.ndarray], deviations: np.ndarray) -> np.ndarray:
        random = self.random
        length = (
            0
            if random.random() < 0.15
            else int(random.integers(1, 5 if random.random() < 0.53 else 2 * WINDOW))
        )
        if self.rests:
            rest = self.rests[random.integers(len(self.rests))]
            start = random.integers(max(1, len(rest) - length + 1))
            return rest[start : start + length]
        # Other frames' deviations make noise in the directions that these features really vary in.
        drift, memory = (
            deviations[random.integers(len(deviations), size=length)],
            random.uniform(0.4, 0.95),
        )
        for step in range(1, length):
            drift[step] = memory * drift[step - 1] + np.sqrt(1 - memory**2) * drift[step]
        return postures[random.choice(3, p=[0.2, 0.2, 0.6])] + random.uniform(0, 0.42) * drift


def train_finder(
    split: Split,
    frame_ms: float,
    rests: Sequence[np.ndarray] = (),
    updates: int = 1500,
    seed: int = 1,
) -> SentenceFinder:
    torch.manual_seed(seed)
    finder = SentenceFinder(split.width, frame_ms, knows_rest=bool(rests))
    recordings = JoinedClips(split, finder.frames_per_step, rests, seed)
    optimizer = torch.optim.AdamW(finder.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=updates)
    for _ in trange(updates, unit="update", disable=None, leave=False):
        steps, labels = map(torch.from_numpy, recordings.sample())
        loss = F.cross_entropy(finder(steps), labels[WINDOW - LOOKAHEAD : len(labels) - LOOKAHEAD])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    finder.eval()
    openings = (
        torch.tensor(recordings.steps(split.frames(index))[:WINDOW]).float()
        for index in range(len(split))
    )
    finder.least_movement.fill_(
        _LEAST_MOVEMENT * float(np.median([finder.movement(steps) for steps in openings]))
    )
    return finder
