"""Rules for frames of ready-made features, such as an image model's."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice

STEP_MS = 100  # several steps for each sign; more only cost time
FEW_VALUES = 256  # a frame; image models give more
SMALL_CORPUS = 4000  # clips
LARGE_CORPUS = 15_000  # clips
MOST_CPU_UPDATES = 12_000


def choices(profile: Profile) -> Iterator[Choice]:
    yield Choice(
        f"A frame holds {profile.features.width} features, so a small GASLT reads them, scaled.",
        "input/features",
    )
    if profile.features.width <= FEW_VALUES and profile.clips <= SMALL_CORPUS:
        yield Choice(
            "The features and the clips are few, so the network is narrow, "
            "and also reads how the features change.",
            "input/measurements",
        )
    yield from step_length(profile)
    if profile.has_gpu and profile.clips >= LARGE_CORPUS:
        updates = profile.updates_for(epochs=36)
        yield Choice(
            f"With a GPU and {profile.clips:,} clips, GASLT gets the paper's size, "
            f"and {updates:,} updates.",
            "network/large",
            {"optimization.max_update": updates},
        )
    else:
        yield length_of_training(profile)


def step_length(profile: Profile) -> Iterator[Choice]:
    frames = round(STEP_MS / profile.frame_ms)
    if frames > 1:
        yield Choice(
            f"A frame lasts {profile.frame_ms:g} ms, so {frames} frames make one step.",
            settings={"model.pool_frames": frames},
        )


def length_of_training(profile: Profile) -> Choice:
    """18 passes over the corpus, and more over a small one."""
    for_small_corpus = min(2000, profile.updates_for(epochs=400))
    updates = max(profile.updates_for(epochs=18), for_small_corpus)
    if not profile.has_gpu:
        updates = min(updates, MOST_CPU_UPDATES)
    return Choice(
        f"There are {profile.clips:,} training clips, so training takes {updates:,} updates.",
        settings={"optimization.max_update": updates},
    )
