"""Sentence-BERT embeddings of a corpus's text, which knowledge transfer imitates."""

import numpy as np

from slt_fairseq.common.errors import InputError, first_line
from slt_fairseq.common.files import staged, write_lines
from slt_fairseq.data.prepared import TEACHER, PreparedFolder

GASLT_TEACHER = "sentence-transformers/distiluse-base-multilingual-cased-v1"


def add_sentence_embeddings(folder: PreparedFolder, model: str, overwrite: bool = False) -> None:
    if (folder.path / TEACHER).exists() and not overwrite:
        raise InputError(
            f"{folder.path} already has sentence embeddings. Pass --overwrite to replace them."
        )
    texts = {name: folder.split(name).texts for name in folder.split_names}
    distinct = list(dict.fromkeys(text for split in texts.values() for text in split))
    embeddings = _embed(distinct, model)
    rows = {text: row for row, text in enumerate(distinct)}
    with staged(folder.path / TEACHER) as draft:
        write_lines(draft / "model.txt", [model])
        for name, split in texts.items():
            np.save(draft / f"{name}.npy", embeddings[[rows[text] for text in split]])


def _embed(texts: list[str], model: str) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    from slt_fairseq.nn.fast_linear import use_fast_linears

    try:
        encoder = SentenceTransformer(model)
    except Exception as error:  # the hub, transformers and torch each raise their own kinds
        raise InputError(
            f"cannot load the teacher {model} ({first_line(error)}). --teacher none goes without one."
        ) from None
    use_fast_linears(encoder)
    return np.asarray(
        encoder.encode(texts, batch_size=64, show_progress_bar=True), dtype=np.float32
    )
