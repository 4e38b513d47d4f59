"""From what a user calls a model to its file."""

import re
from pathlib import Path

from slt_fairseq.common.errors import InputError, first_line

MODEL_FILE = "model.pt"  # in a folder from `slt train`, and in a Hub repository
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?", re.ASCII)
CHECKPOINT_ENDINGS = (".pt", ".pth", ".ckpt")


def find_checkpoint(name: Path | str) -> Path:
    """A file, a folder that holds model.pt, or OWNER/NAME[@REVISION] on the Hugging Face Hub."""
    path = Path(name)
    if (path / MODEL_FILE).is_file():
        return path / MODEL_FILE
    match = _HUB_NAME.fullmatch(path.as_posix())
    # A mistyped path must not be sent to another machine.
    if match is None or path.suffix.lower() in CHECKPOINT_ENDINGS or path.parent.exists():
        return path
    return _download(repository=match[1], revision=match[2])


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, MODEL_FILE, revision=revision))
    except Exception as error:  # the hub and its HTTP library each raise their own kinds
        raise InputError(
            f"there is no such file, and the Hugging Face Hub gave no {MODEL_FILE} "
            f"for this name ({first_line(error)})"
        ) from None
