"""Choosing which gaps between cut clips a prepared folder keeps."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.leaks import Stored, recording_identities
from slt_fairseq.features.frames import FeatureSpec

LONGEST_GAP_MS = 10_000  # of a longer one, half of this is kept on each side
_ENDLESS = 2**62


class Part(NamedTuple):
    """The frames of a recording from `first` up to `end`."""

    first: int
    end: int
    split: str | None = None  # None for a gap, and for a row that was left out
    clip: int | None = None


@dataclass
class Plan:
    """A passage whose gaps are still to be read."""

    recording: Path
    split: str
    parts: list[Part] = field(default_factory=list)

    def add_gap(self, first: int, end: int) -> None:
        if end > first:
            self.parts.append(Part(first, end))


def plan_passages(
    splits: Mapping[str, Stored],
    left_out: Sequence[Clip],
    features: FeatureSpec,
    length_of: Callable[[Path], int],
) -> Iterator[Plan]:
    """The passages of every recording that clips are cut from."""
    clips = [clip for stored in splits.values() for clip, _ in stored]
    identities = recording_identities([*clips, *left_out])
    paths = {identity: path for path, identity in identities.items()}
    parts = defaultdict(list)
    for split, stored in splits.items():
        for index, (clip, content) in enumerate(stored):
            if clip.path in identities:
                first = _frame_at(clip.span.start, features) if clip.span else 0
                parts[identities[clip.path]].append(
                    Part(first, first + content.frames, split, index)
                )
    for clip in left_out:
        if clip.path in identities and identities[clip.path] in parts:
            parts[identities[clip.path]].append(_blocked(clip, features))
    for identity, found in parts.items():
        path = paths[identity]
        yield from _plans(path, found, length_of(path), features)


def _frame_at(seconds: float, features: FeatureSpec) -> int:
    return round(seconds * 1000 / features.frame_ms)


def _blocked(clip: Clip, features: FeatureSpec) -> Part:
    if clip.span is None:
        return Part(0, _ENDLESS)
    end = _ENDLESS if clip.span.end is None else _frame_at(clip.span.end, features)
    return Part(_frame_at(clip.span.start, features), end)


def _plans(path: Path, parts: list[Part], length: int, features: FeatureSpec) -> list[Plan]:
    longest = int(LONGEST_GAP_MS / features.frame_ms)
    window = math.ceil(features.lag_ms / features.frame_ms)  # frames that see into a neighbour
    plans = []
    reached = 0
    current: Plan | None = None  # the passage that ends at `reached`, if one does
    for number, part in enumerate(sorted(parts, key=lambda part: part[:2])):
        gap = part.first - reached
        if current and current.split == part.split and 0 <= gap <= longest:
            current.add_gap(reached, part.first)
            current.parts.append(part)
            reached = part.end
            continue
        # Each side gets half of the gap, so that no frame is in two splits.
        margin = gap if number == 0 else (gap - window) // 2
        margin = min(margin, longest // 2)
        if current:
            current.add_gap(reached, reached + margin)
        plan = None
        if part.split is not None:
            plan = Plan(path, part.split)
            plan.add_gap(part.first - margin, part.first)
            plan.parts.append(part)
            plans.append(plan)
        if part.end > reached:
            reached = part.end
            current = plan
    if current:
        current.add_gap(reached, min(length, reached + longest // 2))
    return plans
