"""The report that ends `slt prepare`."""

import numpy as np

from slt_fairseq.common.files import read_text
from slt_fairseq.data.prepared import TEACHER, PreparedFolder
from slt_fairseq.text.symbols import UNK


def summarize(folder: PreparedFolder) -> str:
    description = folder.description
    features, tokenizer = description.features, description.tokenizer
    row = "{:<6}{:>8}{:>8}{:>21}{:>21}{:>9}{:>9}".format
    lines = [
        row(
            "split",
            "clips",
            "hours",
            "frames min/mean/max",
            "tokens min/mean/max",
            "unknown",
            "glossed",
        )
    ]
    for name in folder.split_names:
        split = folder.split(name)
        tokens = [tokenizer.encode(text)[:-1] for text in split.texts]
        counts = np.array([len(sentence) for sentence in tokens])
        unknown = sum(sentence.count(UNK) for sentence in tokens) / counts.sum()
        hours = split.lengths.sum() * features.frame_ms / 3_600_000
        glossed = sum(bool(entry.gloss) for entry in split.entries)
        lines.append(
            row(
                name,
                len(split),
                f"{hours:.2f}",
                _spread(split.lengths),
                _spread(counts),
                f"{unknown:.1%}",
                glossed,
            )
        )
    size = len(tokenizer.vocabulary.symbols)
    lines.append(f"features: {features.width} values a frame, {features.frame_ms:g} ms a frame")
    lines.append(
        f"vocabulary: {size} {tokenizer.kind} tokens, {len(description.glosses.symbols)} glosses"
    )
    if (vectors := folder.word_vectors()) is not None:
        lines.append(
            f"pretrained vectors: {np.isfinite(vectors[:, 0]).sum()} of {size} tokens, {vectors.shape[1]} wide"
        )
    teacher = folder.path / TEACHER / "model.txt"
    lines.append(f"teacher: {read_text(teacher).strip() if teacher.exists() else 'none'}")
    return "\n".join(lines)


def _spread(values: np.ndarray) -> str:
    return f"{values.min()}/{values.mean():.0f}/{values.max()}"
