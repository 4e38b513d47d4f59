"""Progressive Transformers' skeletons: parallel .skels, .text, .gloss and .files, a line a clip."""

from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_lines
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.features.skeletons import skeleton_loaders


def read_skeletons(path: Path) -> list[Clip]:
    """`path` is any of the four files, or their common stem."""
    stem = path.with_suffix("") if path.suffix in (".skels", ".text", ".gloss", ".files") else path
    skeletons = Path(f"{stem}.skels")
    loaders = skeleton_loaders(skeletons)
    columns = {
        "gloss": [""] * len(loaders),
        "files": [f"{stem.name}/{n}" for n in range(1, len(loaders) + 1)],
    }
    for name in ("text", "gloss", "files"):
        if (file := Path(f"{stem}.{name}")).exists() or name == "text":
            lines = [line.strip() for line in read_lines(file)]
            lines = lines if len(lines) == len(loaders) else [line for line in lines if line]
            if len(lines) != len(loaders):
                raise InputError(
                    f"{file} has {len(lines)} lines, but {skeletons} has {len(loaders)}."
                )
            columns[name] = lines
    rows = zip(columns["files"], columns["text"], loaders, columns["gloss"])
    return [
        Clip(f"{skeletons}, clip {n}", name, text, load, gloss=gloss)
        for n, (name, text, load, gloss) in enumerate(rows, 1)
    ]
