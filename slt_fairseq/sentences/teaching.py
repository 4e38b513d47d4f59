"""Teaching a checkpoint to find sentences."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import claimed
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.sentences.training import UPDATES, train_finder

_FEWEST_UPDATES = 10


def teach_sentences(
    checkpoint: Path | str,
    prepared: Path | str,
    rests: Sequence[Path | str] = (),
    updates: int | None = None,
    seed: int = 1,
    reading: ReadOptions | None = None,
) -> None:
    """Train a sentence finder on a prepared folder's training clips, and store it in a checkpoint.

    `rests` are recordings of signers who are not signing, and `reading` says how to read them.
    The checkpoint's translations of cut clips stay as they are.
    """
    updates = UPDATES if updates is None else updates
    if updates < _FEWEST_UPDATES:
        raise InputError(f"--updates must be at least {_FEWEST_UPDATES}, not {updates}.")
    if seed < 0:
        raise InputError(f"--seed must be at least 0, not {seed}.")
    with claimed(checkpoint):
        model = Checkpoint(checkpoint)
        spec = model.spec
        spec.require_signing("finding sentences")
        folder = PreparedFolder(prepared)
        with located(f"{checkpoint} does not fit {prepared}"):
            spec.corpus.require_same_interface(folder.description)
        reader = ClipReader.of_model(spec.corpus.features, reading)
        recorded = [reader.read(Path(path)) for path in rests]
        finder = train_finder(folder.split("train"), spec, recorded, updates, seed)
        model.save(Path(checkpoint), replace(spec, sentence_finder=dict(finder.state_dict())))
