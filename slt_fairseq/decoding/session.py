"""The streaming session: frames go in, and tokens come out that are never taken back."""

import math

import torch
from torch import Tensor

from slt_fairseq.decoding.beam import Hypothesis, Search
from slt_fairseq.decoding.offline import finish_sentence
from slt_fairseq.decoding.policies import Moment, Policy, Prediction
from slt_fairseq.decoding.scorers import next_log_probs
from slt_fairseq.nn.attention import Sight
from slt_fairseq.nn.decoder import full_layout
from slt_fairseq.nn.embedding import add_positions
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.text.symbols import BOS, EOS


class Session:
    """Translates one sentence.

    It takes one frame at a time, so the arithmetic, and with it the text, cannot depend on how frames were chunked.
    """

    def __init__(self, network: SimultaneousNetwork, policy: Policy, search: Search) -> None:
        self.network, self.policy, self.search = network, policy, search
        self.tokens: list[int] = []
        self.log_probs: list[float] = []
        self.steps = 0
        self.segments = 0  # closed so far
        self.device = network.decoder.output.weight.device
        self._frames: list[Tensor] = []  # not yet a whole step
        self._step_before: list[Tensor] = []  # its frames, for velocities
        self._inputs: list[
            Tensor
        ] = []  # steps that the decoder cannot see yet, and their first pass
        self._states: list[Tensor] = []
        self._revealed: list[Tensor] = []  # the first pass of the other steps, for the CTC head
        self._weight = 0.0
        self._first_pass, self._second_pass = (
            network.encoder.stack.new_caches(),
            network.encoder.stack.new_caches(),
        )
        self._decoder = network.decoder.new_state()

    @torch.inference_mode()
    def push(self, frame: Tensor) -> None:
        """Read one (width,) frame, and add to `tokens` whatever the policy then writes."""
        self._frames.append(frame)
        if len(self._frames) == self.network.config.pool_frames and self._read_step():
            self.segments += 1
            if self.segments >= self.policy.first_block:
                self._reveal()
                self._write()

    @torch.inference_mode()
    def finish(self) -> Hypothesis:
        """End the source. The tokens still to come all have the same time, so a beam may choose them."""
        if self._frames:
            self._read_step()
        if self._inputs:
            self._reveal()
        if not self.steps:
            return Hypothesis([EOS], [0.0], 0.0)
        search, steps = self.search, torch.cat(self._revealed)
        rest = finish_sentence(self.network, self._decoder, steps, search, self.tokens)
        self.tokens += rest.tokens[:-1]
        self.log_probs += rest.log_probs
        return Hypothesis(
            [*self.tokens, EOS],
            self.log_probs,
            sum(self.log_probs) / search.penalty(len(self.log_probs)),
        )

    def _read_step(self) -> bool:
        """Run the first pass on the waiting frames. Returns whether that closes a segment."""
        network, frames = self.network, torch.stack(self._step_before + self._frames)
        self._step_before, self._frames = self._frames if network.config.velocities else [], []
        x, _ = network.encoder.frames(frames, full_layout(1, len(frames), self.device))
        x = add_positions(x[-1:], self.steps)
        state = network.encoder.stack(x, full_layout(1, 1, self.device), Sight(), self._first_pass)
        self._inputs.append(x)
        self._states.append(state)
        self.steps += 1
        if network.boundaries is None:
            return self.steps % network.static_steps == 0
        self._weight += float(network.boundaries(state))
        return math.floor(self._weight) > self.segments

    def _reveal(self) -> None:
        """Re-encode the steps of the closed segments, and let the decoder see them."""
        network, layout = self.network, full_layout(1, len(self._inputs), self.device)
        memory = torch.cat(self._states)
        self._revealed.append(memory)
        if network.config.fusion != "none":
            second = network.encoder.stack(
                torch.cat(self._inputs), layout, Sight(), self._second_pass
            )
            memory = network.fuse(memory, second)
        network.decoder.read(self._decoder, memory, layout)
        self._inputs, self._states = [], []

    def _write(self) -> None:
        while len(self.tokens) < self.search.max_len:
            moment = Moment(self.segments, len(self.tokens), self._predict)
            if not self.policy.should_write(moment):
                break
            log_prob, token = moment.prediction.log_probs.max(0)
            if token == EOS:  # the signer has not stopped, so try again after the next segment
                break
            self.tokens.append(int(token))
            self.log_probs.append(float(log_prob))
        self._decoder.rewind(len(self.tokens))

    def _predict(self) -> Prediction:
        decoder = self.network.decoder
        previous = torch.full((1, 1), self.tokens[-1] if self.tokens else BOS, device=self.device)
        state = decoder.step(self._decoder, previous, len(self.tokens), Sight(), Sight())
        head = self.network.change_head
        return Prediction(
            next_log_probs(decoder, state)[0],
            None if head is None else float(head(state).sigmoid()),
        )
