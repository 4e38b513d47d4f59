"""Encoding sentences whose frames are still arriving (SimulSLT, sections 3.2 and 3.3).

The functions take several sentences, whose rows then share each matrix product.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.embedding import add_positions
from slt_fairseq.nn.layout import on_device
from slt_fairseq.nn.simultaneous import SimultaneousNetwork

_STEPS_AT_ONCE = 256  # for each sentence; this bounds the size of the masks


class Boundary(NamedTuple):
    """The end of a segment, with how many of each there are up to it."""

    segments: int
    steps: int


class Reading:
    """How far one sentence has been read. Each step goes through each pass once."""

    def __init__(self, network: SimultaneousNetwork, first_block: int) -> None:
        """Nothing is written until `first_block` segments have closed, so those are one block."""
        self.network = network
        self.first_block = first_block
        self.ended = False
        self.steps = 0  # that have been through the first pass
        self.revealed = 0  # steps that the decoder can see
        self.segments = 0  # closed so far
        self.boundaries: deque[Boundary] = deque()  # revealed, and not yet acted on
        self.decoder_state = network.decoder.new_state()
        self.unread = network.decoder.norm.weight.new_empty(
            (0, network.sizes.feature_width), dtype=torch.float32
        )
        self.recent = self.unread  # the frames that the next step still depends on
        self.first_pass = network.encoder.stack.new_caches()
        self.second_pass = network.encoder.stack.new_caches()
        self._states: list[Tensor] = []
        self._hidden: list[Tensor] = []  # the input and first pass of steps not yet revealed
        self._weight = 0.0

    def push(self, frames: Tensor) -> None:
        self.unread = torch.cat([self.unread, frames])

    def states(self) -> Tensor:
        """(steps, width), the first pass."""
        return _joined(self._states)

    def ready_frames(self) -> int:
        """How many frames the next round takes. Only the source's end makes a short step."""
        size = self.network.config.pool_frames
        count = min(len(self.unread), size * _STEPS_AT_ONCE)
        if count < size and self.ended:
            return count
        return count - count % size

    def take_frames(self) -> Tensor:
        count = self.ready_frames()
        frames = self.unread[:count]
        self.unread = self.unread[count:]
        known = torch.cat([self.recent, frames])
        self.recent = known[max(0, len(known) - self.network.encoder.frames.context) :]
        return frames

    def add_steps(self, passes: Tensor) -> None:
        """Take (steps, 2, width): each step's input, and its first pass."""
        self._hidden.append(passes)
        self._states.append(passes[:, 1])
        self.steps += len(passes)

    def find_boundaries(self, weights: Sequence[float | None]) -> list[int]:
        """Take the newest steps' weights, which static segments lack.

        Returns the number of steps at the end of each block that they complete.
        """
        block_ends = []
        for steps, weight in enumerate(weights, self.steps - len(weights) + 1):
            if not self._closes_segment(steps, weight):
                continue
            self.segments += 1
            if self.segments >= self.first_block:
                self.boundaries.append(Boundary(self.segments, steps))
                block_ends.append(steps)
        return block_ends

    def take_hidden(self, count: int) -> Tensor:
        """The next (count, 2, width) inputs and first-pass states, which become revealed."""
        hidden = _joined(self._hidden)
        self._hidden = [hidden[count:]]
        self.revealed += count
        return hidden[:count]

    @contextmanager
    def undoing_reveals(self) -> Iterator[None]:
        hidden = list(self._hidden)
        revealed = self.revealed
        try:
            yield
        finally:
            self._hidden = hidden
            self.revealed = revealed
            for cache in self.second_pass + self.decoder_state.source:
                cache.length = min(cache.length, revealed)

    def _closes_segment(self, steps: int, weight: float | None) -> bool:
        if weight is None:
            return steps % self.network.static_steps == 0
        self._weight += weight
        return math.floor(self._weight) > self.segments


def _joined(parts: list[Tensor]) -> Tensor:
    """Join the parts in place, so that asking again costs nothing."""
    if len(parts) > 1:
        parts[:] = [torch.cat(parts)]
    return parts[0]


def read_arrived(readings: Sequence[Reading]) -> None:
    """Encode every frame that has arrived, and show the decoder the segments that they close."""
    while ready := [reading for reading in readings if reading.ready_frames()]:
        _reveal(_first_pass(ready))


def reveal_open_segments(readings: Sequence[Reading]) -> None:
    """Show the decoder all remaining steps, as one last block."""
    _reveal({reading: [reading.steps] for reading in readings if reading.steps > reading.revealed})


def _first_pass(readings: list[Reading]) -> dict[Reading, list[int]]:
    """Returns the ends of the new blocks, for the sentences that have any."""
    network = readings[0].network
    recent = [reading.recent for reading in readings]
    frames = [reading.take_frames() for reading in readings]
    x, layout = network.encoder.frames.extend(recent, frames)
    rows = layout.lengths.tolist()
    starts = np.array([reading.steps for reading in readings])
    x = add_positions(x, starts[layout.owners] + layout.positions)

    sights = []
    for start, count in zip(starts.tolist(), rows):
        sights.append(_block_sight(start, range(start + 1, start + count + 1), x.device))
    caches = [reading.first_pass for reading in readings]
    states = network.encoder.stack.extend(x, rows, caches, sights)

    weights: list[float | None] = [None] * len(x)
    if network.boundaries is not None:
        weights = network.boundaries(states).tolist()
    passes = torch.stack([x, states], 1).split_with_sizes(rows)
    blocks = {}
    for reading, own, own_frames, first in zip(readings, passes, frames, layout.starts.tolist()):
        reading.add_steps(own)
        if len(own_frames) < network.config.pool_frames:
            continue  # the source has ended, so nothing waits for a boundary
        ends = reading.find_boundaries(weights[first : first + len(own)])
        if ends:
            blocks[reading] = ends
    return blocks


def _reveal(blocks: dict[Reading, list[int]]) -> None:
    """Run the second pass on the blocks with these ends, and add them to the decoder's source."""
    if not blocks:
        return
    network = next(iter(blocks)).network
    sights = []
    parts = []
    for reading, ends in blocks.items():
        sights.append(_block_sight(reading.revealed, ends, reading.unread.device))
        parts.append(reading.take_hidden(ends[-1] - reading.revealed))
    rows = [len(part) for part in parts]
    x, memory = torch.cat(parts).unbind(1)
    if network.config.fusion != "none":
        caches = [reading.second_pass for reading in blocks]
        memory = network.fuse(memory, network.encoder.stack.extend(x, rows, caches, sights))
    network.decoder.read_streams([reading.decoder_state for reading in blocks], memory, rows)


def _block_sight(start: int, ends: Sequence[int], device: torch.device) -> Sight:
    """The steps from `start` on, each of which sees up to the end of its own block."""
    if len(ends) == 1:
        return Sight()
    sizes = np.diff(ends, prepend=start)
    return Sight(on_device(np.repeat(ends, sizes), device)[None])
