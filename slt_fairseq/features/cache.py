"""Caching a recording's features on disk, in a way that survives a kill."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text, staged, write_lines
from slt_fairseq.features.extractor import NOTE, find_note, write_note
from slt_fairseq.features.reader import ClipReader

_WORK = ".slt-extract"  # beside the features: where each file came from, and the rows of an unfinished one


def claim_folder(folder: Path, reader: ClipReader) -> None:
    """Record how this folder's features are made, or check that they still are."""
    assert reader.extractor is not None
    if (note := find_note(folder)) is not None:
        note.require_same(reader.extractor, f"{folder / NOTE} records")
    elif any(folder.glob("*.npy")):
        raise InputError(
            f"{folder} holds features that `slt extract` did not make. Choose another --out."
        )
    else:
        write_note(folder, reader.extractor)


def extract(reader: ClipReader, source: Path, target: Path, advance: Callable[[int], Any]) -> bool:
    """Write `target`, going on from where an earlier try stopped. Returns False if it was there already."""
    record, rows = (
        target.parent / _WORK / f"{target.stem}.{ending}" for ending in ("json", "rows")
    )
    assert reader.extractor is not None
    now = {
        **_identity(source),
        "crop": reader.extractor.to_plain()["crop"],
        "source_fps": reader.options.source_fps,
    }
    before = json.loads(read_text(record)) if record.exists() else {}
    same_path = before.get("path") == now["path"]
    unchanged = all(
        before.get(key) == now[key]
        for key in now
        if key != "path" and (same_path or key != "changed")
    )
    if target.exists() and unchanged:
        return False
    if target.exists() and not same_path:
        raise InputError(
            f"{source}: {target} exists, made from {before.get('path', 'another file')}. Rename one, or use --root."
        )
    width = before["width"] if unchanged and rows.exists() else None
    done = rows.stat().st_size // (4 * width) if width else 0
    rows.parent.mkdir(exist_ok=True)
    advance(done)
    with rows.open("ab") as file:
        file.truncate(done * 4 * (width or 0))
        for chunk in reader.chunks(source, done):
            if width is None:
                width = chunk.shape[1]
                target.unlink(
                    missing_ok=True
                )  # it is out of date, and the new record must not vouch for it
                write_lines(record, [json.dumps({**now, "width": width})])
            file.write(chunk.data)
            file.flush()
            advance(len(chunk))
    if width is None:
        raise InputError(f"{source} has no frames.")
    with staged(target) as draft, draft.open("wb") as file:
        np.save(file, np.memmap(rows, np.float32, "r").reshape(-1, width))
    rows.unlink()
    return True


def _identity(source: Path) -> dict[str, Any]:
    stats = [path.stat() for path in (source.iterdir() if source.is_dir() else [source])]
    return {
        "path": str(source.resolve()),
        "bytes": sum(stat.st_size for stat in stats),
        "changed": max(stat.st_mtime_ns for stat in stats),
    }
