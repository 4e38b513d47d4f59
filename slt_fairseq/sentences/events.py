"""What a cutter tells a stream."""

from collections.abc import Callable, Iterator
from typing import Protocol

from torch import Tensor

Frame = tuple[int, Tensor]  # with its number in the recording
Event = Frame | None  # a sentence's next frame, or its end


class Cutter(Protocol):
    """Passes on the frames of sentences, in order, and drops those between them."""

    def push(self, frames: Tensor, is_complete: Callable[[], bool]) -> Iterator[list[Event]]:
        """Read (frames, width). Yields, for each frame, what its arrival settled.

        `is_complete` asks the model whether the frames yielded so far finish their sentence.
        """

    def finish(self) -> list[Event]:
        """End the recording, and with it the sentence under way."""
