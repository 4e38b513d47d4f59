"""The rules by which a corpus picks its recipe. Each yields choices, with their reasons."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules import features, glosses, keypoints, labels, streaming
from slt_fairseq.training.rules.choice import Choice

FOUNDATION = ("base", "schedule/linear")

_BY_SOURCE = {
    "features": features.choices,
    "keypoints": keypoints.choices,
    "glosses": glosses.choices,
}


def choose(profile: Profile, live: bool) -> Iterator[Choice]:
    yield from labels.choices(profile)
    yield from _BY_SOURCE[profile.source](profile)
    if live:
        yield from streaming.choices(profile)
