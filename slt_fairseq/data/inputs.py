from pathlib import Path
from slt_fairseq.data.clip import checked_frames
from slt_fairseq.data.formats.features import read_features
class ClipReader:
    def __init__(self, spec, encoder=None): self.spec = spec
    def read(self, path): return checked_frames(read_features(path), str(path), self.spec.width)
