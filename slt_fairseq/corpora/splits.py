"""Making splits for a corpus that has none, and finding clips that occur in two."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip


def make_splits(
    clips: Sequence[Clip], by: str, dev_share: float, test_share: float
) -> dict[str, list[Clip]]:
    """Keep each recording or signer whole. The result depends on their names, not on the order of the files."""
    if not (dev_share > 0 and test_share >= 0 and dev_share + test_share < 1):
        raise InputError(
            "--dev-share must be above 0, --test-share at least 0, and their sum below 1."
        )
    groups = defaultdict(list)
    for clip in clips:
        if by == "signer" and not clip.signer:
            raise InputError(f"{clip.place}: --split-by signer needs a signer for every clip.")
        groups[clip.signer if by == "signer" else str(clip.features)].append(clip)
    shares = {name: share for name, share in (("dev", dev_share), ("test", test_share)) if share}
    if len(groups) <= len(shares):
        raise InputError(
            f"there are {len(groups)} {by}s, too few for {len(shares) + 1} splits. Give --train and --dev yourself."
        )
    order = sorted(
        groups, key=lambda name: (hashlib.sha256(Path(name).stem.encode()).digest(), name)
    )
    splits: dict[str, list[Clip]] = {}
    for place, (name, share) in enumerate(shares.items()):
        wanted, spare = share * len(clips), len(shares) - place  # groups that the later splits need
        splits[name] = groups[order.pop()]
        while len(order) > spare and len(splits[name]) + len(groups[order[-1]]) / 2 < wanted:
            splits[name] += groups[order.pop()]
    return {"train": [clip for name in order for clip in groups[name]], **splits}


def shared_clips(
    splits: Mapping[str, Sequence[Clip]], digests: Mapping[str, Sequence[bytes]]
) -> list[str]:
    """A remark on each clip that is in two splits: by id, by equal features, or by overlapping in one recording."""
    remarks = []
    for first, second in combinations(splits, 2):
        by_id = {clip.id: clip for clip in splits[first]}
        by_digest = dict(zip(digests[first], splits[first]))
        by_recording = defaultdict(list)
        for clip in splits[first]:
            if clip.span:
                by_recording[clip.features].append(clip)
        for clip, digest in zip(splits[second], digests[second]):
            overlapping = (
                (o for o in by_recording[clip.features] if o.span and o.span.overlaps(clip.span))
                if clip.span
                else iter(())
            )
            if twin := by_id.get(clip.id) or by_digest.get(digest) or next(overlapping, None):
                remarks.append(
                    f"{clip.id} is in two splits, {second} ({clip.place}) and {first} ({twin.place})"
                )
    return remarks
