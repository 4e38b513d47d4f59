"""Rules for frames of key points."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice
from slt_fairseq.training.rules.features import SMALL_CORPUS, length_of_training

STEPS_A_WORD = 6
SHORTEST_STEP_MS = 80
LONGEST_STEP_MS = 200
# Augmentation makes every pass new, so key points gain from many more than features do.
PASSES = 250
MOST_UPDATES = 3000


def choices(profile: Profile) -> Iterator[Choice]:
    yield Choice(
        f"A frame holds {profile.features.points}, so a small GASLT reads the shapes, places and "
        "movements of the hands.",
        "input/keypoints",
    )
    if not profile.has_glosses:
        yield Choice(
            "The corpus has no glosses, so the encoder learns to recognise the words of the text.",
            settings={"model.ctc_head": "text"},
        )
    yield _step_length(profile)
    if profile.clips > SMALL_CORPUS:
        yield length_of_training(profile)
        return
    updates = min(profile.updates_for(epochs=PASSES), MOST_UPDATES)
    yield Choice(
        f"There are {profile.clips:,} training clips, so the network is narrow, "
        f"and training takes {updates:,} updates.",
        "network/tiny",
        {"optimization.max_update": updates},
    )


def _step_length(profile: Profile) -> Choice:
    word_ms = profile.mean_frames * profile.frame_ms / profile.mean_words
    step_ms = min(max(word_ms / STEPS_A_WORD, SHORTEST_STEP_MS), LONGEST_STEP_MS)
    frames = max(round(step_ms / profile.frame_ms), 1)
    return Choice(
        f"There is a word every {word_ms:.0f} ms, so the encoder takes a step every "
        f"{frames * profile.frame_ms:g} ms.",
        settings={"model.pool_frames": frames},
    )
