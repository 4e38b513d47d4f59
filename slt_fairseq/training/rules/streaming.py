"""Rules for a model that translates while the signing goes on. They follow the input's rules."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice

SHORT_SENTENCES = 6  # words; a wait of a few signs would outlast most of such a sentence


def choices(profile: Profile) -> Iterator[Choice]:
    follows_the_signs = profile.text_is_glosses or profile.mean_words < SHORT_SENTENCES
    if follows_the_signs and profile.source != "glosses":
        yield Choice(
            "The model is for live use, and the texts are short or name the signs, "
            "so it is instead a SimulSLT, which writes each word once it is sure of it.",
            "network/live_signs",
        )
        return
    yield Choice(
        "The model is for live use, so it is instead a SimulSLT, "
        "which learns to wait for 1 to 7 segments.",
        "network/live",
    )
    if profile.source == "glosses":
        yield Choice(
            "A segment is one gloss, and needs no second pass.", settings={"model.fusion": "none"}
        )
    elif not profile.has_glosses:
        yield Choice("The corpus has no glosses, so all segments have one length.")
