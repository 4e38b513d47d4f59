"""The streaming session: frames go in, and tokens come out that are never taken back.

A session only queues its frames. `advance` does the work, for any number of sessions together.
It asks the policy at each segment's end in turn, and shows the decoder nothing past that end. So
the text does not depend on how frames were chunked, or on which other sessions ran beside it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeVar

import torch
from torch import Tensor

from slt_fairseq.data.batching import by_length
from slt_fairseq.decoding.beam import Hypothesis, Search
from slt_fairseq.decoding.incremental import Reading, read_arrived, reveal_open_segments
from slt_fairseq.decoding.offline import finish_sentences, search_batch
from slt_fairseq.decoding.policies import Guess, Moment, Policy, Prediction
from slt_fairseq.decoding.scorers import next_log_probs
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.text.symbols import BOS, EOS

AnySession = TypeVar("AnySession", bound="WholeSentence")
_SESSIONS_AT_ONCE = 64


class WholeSentence:
    """One sentence, of which nothing is written until it has ended. Any network can do this."""

    def __init__(self, network: Network, search: Search, others: Sequence[Network] = ()) -> None:
        """`others` are the further members of an ensemble."""
        self.network = network
        self.networks = (network, *others)
        self.search = search
        self.tokens: list[int] = []
        self.log_probs: list[float] = []  # one a token; once done, also that of the sentence's end
        self.frames_read: list[int] = []  # when each token was written, for those before the end
        self.ended = False
        self.done = False
        self.found: list[Hypothesis] = []  # the best whole sentences, once it is done
        self._frames: list[Tensor] = []

    def push(self, frames: Tensor) -> None:
        """Queue (frames, width)."""
        self._frames.append(frames)

    def end(self) -> None:
        """Say that no more frames will come."""
        self.ended = True

    def is_complete(self) -> bool:
        """Whether all is written, and the model expects no more, from the frames queued so far."""
        return False

    def hypothesis(self) -> Hypothesis:
        """The whole sentence, once it is done."""
        return self.found[0]

    def complete(self, rest: Hypothesis) -> None:
        self.tokens += rest.tokens[:-1]
        self.log_probs += rest.log_probs
        score = sum(self.log_probs) / self.search.penalty(len(self.log_probs))
        self.found = [Hypothesis([*self.tokens, EOS], self.log_probs, score)]
        self.done = True

    @classmethod
    def advance_alike(cls, sessions: list["WholeSentence"]) -> None:
        """Advance sessions of this kind that have the same network and search."""
        ended = [session for session in sessions if session.ended]
        clips = [torch.cat(session._frames).cpu().numpy() for session in ended]
        for batch in by_length([len(clip) for clip in clips]):
            chosen = [clips[index] for index in batch]
            found = search_batch(ended[0].networks, chosen, ended[0].search)
            for index, hypotheses in zip(batch, found):
                ended[index].complete(hypotheses[0])
                ended[index].found = hypotheses


class _PredictionNeeded(BaseException):
    """Stops a policy that looks at a prediction not yet made, which is then made for many at once.

    It is no `Exception`, so that a policy's own error handling lets it pass.
    """


class Session(WholeSentence):
    """One sentence, written while it is read (SimulSLT, section 3.4.2)."""

    network: SimultaneousNetwork

    def __init__(self, network: SimultaneousNetwork, policy: Policy, search: Search) -> None:
        super().__init__(network, search)
        self.policy = policy
        self.reading = Reading(network, policy.first_block)
        self._prediction: Prediction | None = None  # of the next token, at the present boundary
        self._guesses: list[Guess] = []  # of the next token, at earlier boundaries

    def push(self, frames: Tensor) -> None:
        self.reading.push(frames)

    def end(self) -> None:
        super().end()
        self.reading.ended = True

    def is_complete(self) -> bool:
        advance([self])
        return bool(self._guesses) and self._guesses[-1].token == EOS

    @classmethod
    def advance_alike(cls, sessions: list["Session"]) -> None:  # type: ignore[override]
        read_arrived([session.reading for session in sessions])
        waiting = sessions
        while waiting := [session for session in waiting if session._write_until_stuck()]:
            for session, prediction in zip(waiting, _predict(waiting)):
                session._prediction = prediction
        # The tokens still to come all have the same time, so a beam may choose them.
        ended = [session for session in sessions if session.ended]
        if ended:
            for session, rest in zip(ended, _endings(ended, ended[0].search)):
                session.complete(rest)

    def _write_until_stuck(self) -> bool:
        """Act on each boundary in turn. Returns True if it takes a prediction to go on."""
        boundaries = self.reading.boundaries
        try:
            while boundaries:
                while self._write_token():
                    pass
                if self._prediction is not None:
                    self._guesses.append(Guess.of(self._prediction, self._time_ms()))
                boundaries.popleft()
                self._prediction = None
                self.reading.decoder_state.rewind(len(self.tokens))
        except _PredictionNeeded:
            return True
        return False

    def _write_token(self) -> bool:
        boundary = self.reading.boundaries[0]
        moment = Moment(
            boundary.segments,
            len(self.tokens),
            self._made_prediction,
            self._time_ms(),
            self._guesses,
        )
        if len(self.tokens) >= self.search.max_len or not self.policy.should_write(moment):
            return False
        log_prob, token = moment.prediction.log_probs.max(0)
        if token == EOS:  # the signer has not stopped, so try again after the next segment
            return False
        self.tokens.append(int(token))
        self.log_probs.append(float(log_prob))
        self.frames_read.append(boundary.steps * self.network.config.pool_frames)
        self._prediction = None
        self._guesses = []
        return True

    def _time_ms(self) -> float:
        """How much of the sentence lies before the present boundary."""
        frames = self.reading.boundaries[0].steps * self.network.config.pool_frames
        return frames * self.network.sizes.frame_ms

    def _made_prediction(self) -> Prediction:
        if self._prediction is None:
            raise _PredictionNeeded
        return self._prediction


@torch.inference_mode()
def advance(sessions: Iterable[WholeSentence]) -> None:
    """Read what each session has queued, and add to its `tokens` whatever it then writes."""
    for group in _alike([session for session in sessions if not session.done]):
        group[0].advance_alike(group)


@torch.inference_mode()
def drafts(sessions: Sequence[WholeSentence]) -> list[list[int]]:
    """Each session's present guess at the tokens after its `tokens`. Asking changes nothing.

    It is the decoder's greedy ending, from all the steps so far, those of the open segment too.
    """
    writing = [session for session in sessions if isinstance(session, Session)]
    guesses: dict[WholeSentence, list[int]] = {}
    for group in _alike([each for each in writing if not each.done and each.reading.steps]):
        greedy = replace(group[0].search, beam=1, ctc_weight=0.0)
        with ExitStack() as undoing:
            for session in group:
                undoing.enter_context(session.reading.undoing_reveals())
            for session, rest in zip(group, _endings(group, greedy)):
                guesses[session] = rest.tokens[:-1]
    return [guesses.get(session, []) for session in sessions]


def _alike(sessions: Sequence[AnySession]) -> Iterator[list[AnySession]]:
    """Groups of sessions that can share their steps."""
    groups = defaultdict(list)
    for session in sessions:
        # A search holds a table as long as the vocabulary, which is slow to hash.
        search = session.search
        settings = (search.beam, search.lenpen, search.min_len, search.max_len, search.ctc_weight)
        method = (search.nbest, search.glosses, search.consensus)
        groups[session.advance_alike, session.networks, settings, method].append(session)
    for group in groups.values():
        for start in range(0, len(group), _SESSIONS_AT_ONCE):
            yield group[start : start + _SESSIONS_AT_ONCE]


def _predict(sessions: list[Session]) -> list[Prediction]:
    """Each session's next token, from the source up to its present boundary."""
    network = sessions[0].network
    readings = [session.reading for session in sessions]
    previous = [session.tokens[-1] if session.tokens else BOS for session in sessions]
    states = network.decoder.step_streams(
        [reading.decoder_state for reading in readings],
        torch.tensor(previous, device=readings[0].unread.device),
        [reading.boundaries[0].steps for reading in readings],
    )
    log_probs = next_log_probs(network.decoder, states).cpu()
    changes: list[float | None] = [None] * len(sessions)
    if network.change_head is not None:
        changes = network.change_head(states).sigmoid().tolist()
    return list(map(Prediction, log_probs, changes))


def _endings(sessions: list[Session], search: Search) -> list[Hypothesis]:
    """The best rest of each sentence, if its source stopped here."""
    readings = [session.reading for session in sessions]
    reveal_open_segments(readings)
    return finish_sentences(
        sessions[0].network,
        [reading.decoder_state for reading in readings],
        [reading.states() for reading in readings],
        search,
        [session.tokens for session in sessions],
    )
