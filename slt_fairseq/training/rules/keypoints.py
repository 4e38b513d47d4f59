"""Rules for frames of key points."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice
from slt_fairseq.training.rules.features import length_of_training, step_length


def choices(profile: Profile) -> Iterator[Choice]:
    yield Choice("The frames are key points, so a small GASLT reads them.", "input/features")
    yield from step_length(profile)
    yield length_of_training(profile)
