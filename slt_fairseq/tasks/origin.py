"""The model that a training started from, so that a restart cannot ignore another one."""

import zlib
from pathlib import Path
from typing import Any

from slt_fairseq.checkpoint.locating import MODEL_FILE
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.common.errors import InputError

KEY = "origin"  # in a checkpoint's extra state. The first release wrote none
Origin = dict[str, Any]  # empty for fresh weights


def origin_of(encoder: str | None, model: str | None) -> Origin:
    """What --init-encoder or --finetune-from-model names, if one is given."""
    name = encoder or model
    if not name:
        return {}
    option = "--init-encoder" if encoder else "--finetune-from-model"
    return {"option": option, "name": name, "checksum": _checksum(Path(name))}


def recorded_origin(checkpoint: Checkpoint) -> Origin | None:
    return checkpoint.state.get("extra_state", {}).get(KEY)


def require_same_origin(restored: Checkpoint, now: Origin) -> None:
    """The file may have been trained further or removed since, or it may have a new name."""
    before = recorded_origin(restored)
    if not now or before is None:
        return
    is_same_file = now["checksum"] is not None and before.get("checksum") == now["checksum"]
    is_same_model = is_same_file or before.get("name") == now["name"]
    if is_same_model and before["option"] == now["option"]:
        return
    start = f"{before['option']} {before['name']}" if before else "fresh weights"
    raise InputError(
        f"cannot continue from {restored.path}: its training started from {start}, not from "
        f"{now['option']} {now['name']}. Use a new --save-dir, or leave that option out."
    )


def _checksum(path: Path) -> int | None:
    file = path / MODEL_FILE if path.is_dir() else path
    return zlib.crc32(file.read_bytes()) if file.is_file() else None
