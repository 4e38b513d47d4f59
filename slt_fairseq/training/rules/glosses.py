"""Rules for translating glosses into text."""

from collections.abc import Iterator
from dataclasses import replace

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice

PASSES = 28
MOST_CPU_UPDATES = 8000


def choices(profile: Profile) -> Iterator[Choice]:
    yield Choice(
        "The source is glosses, so a Transformer with self-attention and R-Drop reads them.",
        "input/glosses",
    )
    # Several signers' takes of one sentence have the same glosses, and so teach nothing new.
    distinct = replace(profile, clips=profile.distinct_texts)
    for_small_corpus = min(2000, distinct.updates_for(epochs=300))
    updates = max(distinct.updates_for(epochs=PASSES), for_small_corpus)
    if not profile.has_gpu:
        updates = min(updates, MOST_CPU_UPDATES)
    yield Choice(
        f"There are {distinct.clips:,} different training sentences, "
        f"so training takes {updates:,} updates.",
        settings={"optimization.max_update": updates},
    )
