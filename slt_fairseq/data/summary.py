"""The report that ends `slt prepare`."""

import numpy as np

from slt_fairseq.common.files import read_text
from slt_fairseq.data.description import Description
from slt_fairseq.data.prepared import TEACHER, PreparedFolder, Split
from slt_fairseq.text.symbols import UNK

_ROW = "{:<6}{:>8}{:>9}{:>8}{:>21}{:>21}{:>9}{:>9}"
_LENGTHS = ("frames min/mean/max", "tokens min/mean/max")
_MS_AN_HOUR = 3_600_000


def summarize(folder: PreparedFolder) -> str:
    """A row for each split, then the features, the vocabulary and the sentence teacher."""
    description = folder.description
    lines = [_ROW.format("split", "clips", "signers", "hours", *_LENGTHS, "unknown", "glossed")]
    lines += [_split_row(folder.split(name), description) for name in folder.split_names]
    lines.append(_source_line(description))
    tokenizer = description.tokenizer
    size = len(tokenizer.vocabulary.symbols)
    gloss_count = len(description.features.glosses or description.glosses.symbols)
    lines.append(f"vocabulary: {size} {tokenizer.kind} tokens, {gloss_count} glosses")
    vectors = folder.word_vectors()
    if vectors is not None:
        found = np.isfinite(vectors[:, 0]).sum()
        lines.append(f"pretrained vectors: {found} of {size} tokens, {vectors.shape[1]} wide")
    teacher = folder.path / TEACHER / "model.txt"
    lines.append(f"teacher: {read_text(teacher).strip() if teacher.exists() else 'none'}")
    if description.leak_warning:
        lines.append(f"warning: {description.leak_warning}")
    return "\n".join(lines)


def _split_row(split: Split, description: Description) -> str:
    token_counts = []
    unknown = 0
    for entry in split.entries:
        tokens = description.tokenizer.encode(entry.text)[:-1]
        token_counts.append(len(tokens))
        unknown += tokens.count(UNK)
    hours = split.lengths.sum() * description.features.frame_ms / _MS_AN_HOUR
    return _ROW.format(
        split.name,
        len(split),
        len({entry.signer for entry in split.entries if entry.signer}) or "-",
        "-" if description.features.glosses else f"{hours:.2f}",
        _spread(split.lengths),
        _spread(np.array(token_counts)),
        f"{unknown / sum(token_counts):.1%}",
        sum(bool(entry.gloss) for entry in split.entries),
    )


def _source_line(description: Description) -> str:
    features = description.features
    if features.glosses:
        return "source: glosses, each of which is one frame"
    content = features.points or f"{features.width} values a frame"
    return f"features: {content}, {features.frame_ms:g} ms a frame"


def _spread(values: np.ndarray) -> str:
    return f"{values.min()}/{values.mean():.0f}/{values.max()}"
