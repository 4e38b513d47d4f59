"""What the report tells its reader about each measure and figure."""

SCORES = {
    "BLEU-n": "how many runs of up to n words the translations share with the references",
    "ROUGE-L": "how much of each reference its translation has, in the right order",
    "chrF++": "shared runs of characters and words, which credits a nearly right word",
    "sacreBLEU": "BLEU-4 in its standard form, which keeps case and splits off punctuation",
    "WER": "word error rate: wrong, missing and extra words for 100 words of the references",
}
SCALE = "For WER, lower is better and 0 is perfect. For the others, 100 is perfect."
LAGS = (
    "AL (average lagging) is how far the words trail those of an ideal interpreter who keeps pace "
    "with the signer. LAAL (length-adaptive AL) gives no credit for writing too many words."
)
OTHER_LAGS = (
    "DAL (differentiable AL) also counts the time that it takes to say each word. "
    "AP (average proportion) is the share of the clip that was read before a word."
)
ENCODER = {
    "CAD": (
        "cumulative attention diagonality: how close to itself each moment of a clip looks. "
        "It is 1 if each looks only at itself, and about 0.67 if it looks everywhere alike. "
        "A sign is short, so a layer that reads signs has a high CAD."
    ),
    "ASD": (
        "average similarity difference: how far the similarity of two clips, as the encoder sees "
        "them, lies from the similarity of their sentences, over all pairs. It runs from 0 to 2, "
        "and lower means that clips with similar meanings look alike to the model."
    ),
}
ATTENTION = (
    "Where the encoder looks. Each row is one step of the clip, from top to bottom, and its bright "
    "cells are the steps that it reads, averaged over heads. A bright diagonal means that it reads "
    "its neighbours. The colour scale is a square root, so that small weights show."
)
TIMELINE = (
    "When each word was written. The model reads the clip in segments, which end at the red lines, "
    "and may write after each. Words on the dashed line came only once the clip had ended. "
)
LEARNED_SEGMENTS = (
    "The bars are the model's weights for each step: a segment closes each time they add up to 1, "
    "which should be once a sign."
)
STATIC_SEGMENTS = "This model's segments all have the same length."
NOVELTY = (
    "A seen sentence also occurs in the training set, in other clips. The scores on new sentences "
    "tell whether the model reads the signs, or picks from the sentences that it knows."
)
