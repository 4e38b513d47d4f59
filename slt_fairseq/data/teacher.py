"""Sentence-BERT embeddings of a corpus's text, which knowledge transfer imitates."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from slt_fairseq.common.errors import InputError, first_line
from slt_fairseq.common.files import claimed, staged, write_lines
from slt_fairseq.data.prepared import TEACHER, PreparedFolder

GASLT_TEACHER = "sentence-transformers/distiluse-base-multilingual-cased-v1"
_TEXTS_AT_ONCE = 2048
_HUB_TIMEOUT = 5  # seconds


def add_sentence_embeddings(
    folder: PreparedFolder, model: str = GASLT_TEACHER, overwrite: bool = False
) -> None:
    """Embed every text of a prepared folder with this sentence-transformers model."""
    with claimed(folder.path):
        if (folder.path / TEACHER).exists() and not overwrite:
            raise InputError(
                f"{folder.path} already has sentence embeddings. Pass --overwrite to replace them."
            )
        with staged(folder.path / TEACHER) as draft:
            write_lines(draft / "model.txt", [model])
            for name in folder.split_names:
                _write_embeddings(draft / f"{name}.npy", folder.split(name).texts, model)


def require_teacher(model: str, sample: str) -> None:
    """Refuse a model that does not load, before any long work is done."""
    _embed([sample], model)


def default_teacher_obstacle(sample: str) -> str | None:
    """Why GASLT's teacher cannot be used here, or None if it can."""
    import huggingface_hub as hub

    try:
        if not isinstance(hub.try_to_load_from_cache(GASLT_TEACHER, "modules.json"), str):
            # One short request, where a download without a network would retry for minutes.
            url = hub.hf_hub_url(GASLT_TEACHER, "modules.json")
            hub.get_hf_file_metadata(url, timeout=_HUB_TIMEOUT)
        require_teacher(GASLT_TEACHER, sample)
    except Exception as error:  # the hub and its HTTP client each raise their own kinds
        return f"{GASLT_TEACHER} could not be downloaded ({first_line(error)[:80]})"
    return None


def _write_embeddings(path: Path, texts: list[str], model: str) -> None:
    """Writes (texts, width) as .npy, a part at a time."""
    with path.open("wb") as file:
        for start in trange(0, len(texts), _TEXTS_AT_ONCE, disable=None, leave=False):
            part = texts[start : start + _TEXTS_AT_ONCE]
            rows = {text: row for row, text in enumerate(dict.fromkeys(part))}
            embeddings = _embed(list(rows), model).astype("<f4")
            if start == 0:
                shape = (len(texts), embeddings.shape[1])
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(embeddings[[rows[text] for text in part]].tobytes())


def _embed(texts: list[str], model: str) -> np.ndarray:
    """Returns (texts, width)."""
    return np.asarray(_load(model).encode(texts, batch_size=64, show_progress_bar=False))


@lru_cache(maxsize=1)
def _load(model: str) -> Any:
    from sentence_transformers import SentenceTransformer

    from slt_fairseq.nn.fast_linear import use_fast_linears

    encoder = None
    # A model that is here already is loaded without asking the hub, which may be out of reach.
    for local_files_only in (True, False):
        try:
            encoder = SentenceTransformer(model, local_files_only=local_files_only)
            break
        except Exception as error:  # the hub, transformers and torch each raise their own kinds
            cause = first_line(error)
    if encoder is None:
        raise InputError(
            f"cannot load the teacher {model} ({cause}). --teacher none goes without one."
        )
    use_fast_linears(encoder)
    return encoder
