"""What a cutter tells a stream."""

from typing import Protocol

from torch import Tensor

Frame = tuple[int, Tensor]  # with its number in the recording
Event = Frame | None  # a sentence's next frame, or its end


class Cutter(Protocol):
    """Passes on the frames of sentences, in order, and drops those between them."""

    def push(self, frames: Tensor) -> list[list[Event]]:
        """Read (frames, width). Returns, for each frame, what its arrival settled."""

    def finish(self) -> list[Event]:
        """End the recording, and with it the sentence under way."""
