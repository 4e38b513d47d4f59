"""Rules about the labels, whatever the input is."""

from collections.abc import Iterator

from slt_fairseq.training.profile import Profile
from slt_fairseq.training.rules.choice import Choice

SHORTEST_FOR_BLEU = 6  # words; BLEU-4 counts runs of four, and short sentences have few


def choices(profile: Profile) -> Iterator[Choice]:
    if _is_sign_by_sign(profile):
        yield Choice(
            "The texts are short or name the signs, so dev is scored by word error rate.",
            settings={"checkpoint.best_checkpoint_metric": "wer"},
        )
    if profile.has_glosses:
        yield Choice(
            "The corpus has glosses, so the encoder also learns to recognise them.",
            settings={"model.ctc_head": "auto"},
        )
    yield _knowledge_transfer(profile)


def _is_sign_by_sign(profile: Profile) -> bool:
    return profile.text_is_glosses or profile.mean_words < SHORTEST_FOR_BLEU


def _knowledge_transfer(profile: Profile) -> Choice:
    if not profile.has_sentence_embeddings:
        return Choice(
            "The folder has no sentence embeddings, so there is no knowledge transfer.",
            settings={"criterion.kt_weight": 0},
        )
    if _is_sign_by_sign(profile):
        return Choice(
            "Sentence embeddings say little about such texts, so there is no knowledge transfer.",
            settings={"criterion.kt_weight": 0},
        )
    return Choice(
        "The folder has sentence embeddings, so the encoder learns which clips mean the same.",
        settings={"criterion.kt_weight": 10},
    )
