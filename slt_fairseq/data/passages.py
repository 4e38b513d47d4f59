"""Where cut clips lay in their recordings, with the unlabelled gaps between them."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Piece(NamedTuple):
    """A clip or a gap. `Split.piece_frames` reads it."""

    clip: int | None  # its index in the split; None for a gap
    length: int  # in frames
    offset: int = 0  # a gap's first frame in the split's file of gaps


@dataclass(frozen=True)
class Passage:
    """An unbroken stretch of one recording. It holds no frame of another split's clips."""

    recording: str
    start: int  # its first frame in the recording
    pieces: tuple[Piece, ...]

    def to_plain(self) -> dict[str, Any]:
        return {"recording": self.recording, "start": self.start, "pieces": self.pieces}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Passage":
        pieces = tuple(Piece(*piece) for piece in plain["pieces"])
        return cls(plain["recording"], plain["start"], pieces)
