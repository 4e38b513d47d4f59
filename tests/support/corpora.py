"""Small generated corpora, in which every frame says where it came from."""

import zlib

import numpy as np

from slt_fairseq.data.preparation import prepare


def mark_of(name):
    return zlib.crc32(name.encode()) % 2**20


class Lab:
    """A folder of labels and recordings, at 100 ms a frame."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.notices = ""

    def path(self, name):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def record(self, *names, frames=100):
        """Frame t of NAME.npy holds t and the mark of NAME."""
        for name in names:
            values = np.stack([np.arange(frames), np.full(frames, mark_of(name))], axis=1)
            np.save(self.path(f"{name}.npy"), values.astype(np.float32))

    def write(self, name, text):
        path = self.path(name)
        path.write_bytes(text.encode())
        return path

    def table(self, name, *rows):
        """Each row is its cells, separated by bars."""
        return self.write(name, "".join(row.replace("|", "\t") + "\n" for row in rows))

    def prepare_all(self, form="table", **options):
        defaults = {"teacher": "none", "overwrite": True}
        if options.get("source") != "gloss":
            defaults["frame_ms"] = 100.0
        result = prepare(form, self.out, **{**defaults, **options})
        self.notices = "\n".join(result.notices)
        return result.folders

    def prepare(self, form="table", **options):
        [folder] = self.prepare_all(form, **options)
        return folder

    def split(self, labels, form="table", **options):
        """What these labels give, as a split."""
        folder = self.prepare(form, train=labels, dev=labels, allow_leaks=True, **options)
        return folder.split("train")


def cuts(split):
    """The first and the last frame number of each clip."""
    return [tuple(split.frames(index)[[0, -1], 0]) for index in range(len(split))]


def marks(split):
    return [split.frames(index)[0, 1] for index in range(len(split))]


def ids(split):
    return [entry.id for entry in split.entries]
