"""Rules for translating glosses into text."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice

BATCH_SIZE = 64  # as in the fragment
MOST_CPU_UPDATES = 6000


def choices(profile: Profile) -> Iterator[Choice]:
    yield Choice(
        "The source is glosses, so a Transformer with self-attention and R-Drop reads them.",
        "input/glosses",
    )
    for_small_corpus = min(1000, profile.updates_for(300, BATCH_SIZE))
    updates = max(profile.updates_for(25, BATCH_SIZE), for_small_corpus)
    if not profile.has_gpu:
        updates = min(updates, MOST_CPU_UPDATES)
    yield Choice(
        f"There are {profile.clips:,} training sentences, so training takes {updates:,} updates.",
        settings={"optimization.max_update": updates},
    )
