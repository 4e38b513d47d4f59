"""What a checkpoint or a prepared folder holds, for people to read."""

from pathlib import Path

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.data.prepared import CONFIG, PreparedFolder
from slt_fairseq.data.summary import summarize
from slt_fairseq.sharing.facts import model_facts


def describe(location: Path | str) -> str:
    """The text that `slt info` prints for a prepared folder, a checkpoint or a Hub name."""
    if (Path(location) / CONFIG).is_file():
        return f"prepared folder: {location}\n{summarize(PreparedFolder(location))}"
    from slt_fairseq.checkpoint.reading import Checkpoint  # a folder needs no torch

    checkpoint = Checkpoint(find_checkpoint(location))
    facts = {"checkpoint": str(checkpoint.path), **model_facts(checkpoint)}
    return "\n".join(f"{name}: {value}" for name, value in facts.items())
