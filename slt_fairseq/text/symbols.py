"""The special tokens, in fairseq's order."""

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(len(SPECIALS))
BLANK = BOS  # CTC's, in the gloss vocabulary
