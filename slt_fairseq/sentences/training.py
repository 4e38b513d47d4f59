"""Training a sentence finder."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import trange

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.data.prepared import Split
from slt_fairseq.data.sampling import sample_clips
from slt_fairseq.nn.layout import Layout
from slt_fairseq.sentences.finder import WINDOW, Judgement, SentenceFinder
from slt_fairseq.sentences.recordings import REST, Recording, Recordings

UPDATES = 1200
_RECORDINGS_AN_UPDATE = 4
_SHORTEST = 0.75  # a sentence lasts at least this share of the shortest training clip


def train_finder(
    split: Split,
    spec: ModelSpec,
    rests: Sequence[np.ndarray] = (),
    updates: int = UPDATES,
    seed: int = 1,
) -> SentenceFinder:
    """rests: (frames, width) recordings of signers who are not signing.

    The caller's random state is left alone.
    """
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        finder = SentenceFinder(spec.config, spec.sizes)
        _measure_corpus(finder, split)
        recordings = Recordings(split, spec.sizes.frame_ms, finder.measures, rests, seed)
        optimizer = torch.optim.AdamW(finder.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=updates)
        for _ in trange(updates, desc="sentence finder", unit="update", disable=None, leave=False):
            batch = [recordings.draw() for _ in range(_RECORDINGS_AN_UPDATE)]
            optimizer.zero_grad()
            _loss(finder, batch).backward()
            optimizer.step()
            schedule.step()
    return finder.eval()


def targets(sentences: np.ndarray, lookahead: int) -> Judgement:
    """What the finder should say of each window. sentences: (steps,), as in a `Recording`."""
    signing = sentences != REST
    follows_an_end = np.zeros_like(signing)
    follows_an_end[1:] = signing[:-1] & (sentences[1:] != sentences[:-1])
    by_age = np.arange(WINDOW - 1, len(sentences))[:, None] - np.arange(lookahead + 1)
    ends = np.pad(follows_an_end[by_age], ((0, 0), (0, 1)), constant_values=True)
    return Judgement(torch.from_numpy(signing[by_age]).float(), torch.from_numpy(ends.argmax(1)))


def _loss(finder: SentenceFinder, batch: list[Recording]) -> Tensor:
    """The recordings run end to end, as if the camera cut from one signer to the next."""
    size = finder.frames_per_step
    frames = torch.from_numpy(np.concatenate([recording.frames for recording in batch]))
    recordings = Layout([len(recording.frames) for recording in batch], frames.device)
    values = finder.measures(finder.measures.vary(frames, recordings))
    numbers = []
    for place, recording in enumerate(batch):
        distinct = recording.sentences * len(batch) + place
        numbers.append(np.where(recording.sentences == REST, REST, distinct))
    whole = len(frames) - len(frames) % size
    wanted = targets(np.concatenate(numbers)[size // 2 : whole : size], finder.lookahead)
    found = finder(finder.as_steps(values[:whole]))
    signing_loss = F.binary_cross_entropy_with_logits(found.signing, wanted.signing)
    return signing_loss + F.cross_entropy(found.ends, wanted.ends)


def _measure_corpus(finder: SentenceFinder, split: Split) -> None:
    frames = np.concatenate(sample_clips(split))
    measures = finder.measures
    measures.fit(frames)
    values = measures(measures.select(torch.from_numpy(frames)))
    deviation = values.std(0, correction=0)
    finder.mean.copy_(values.mean(0))
    finder.deviation.copy_(torch.where(deviation > 0, deviation, 1))
    shortest = _SHORTEST * split.lengths.min() / finder.frames_per_step
    finder.shortest.fill_(max(1, int(shortest)))
