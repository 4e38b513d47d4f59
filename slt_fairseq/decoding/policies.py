"""Read/write policies: when the streaming session writes its next token."""

import ast
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.registry import Registry
from slt_fairseq.nn.simultaneous import SimultaneousNetwork

_ROUNDING_MS = 1e-3  # twelve frames of 1000 / 30 ms must count as 400


@dataclass(frozen=True)
class Prediction:
    log_probs: Tensor  # (vocabulary,), for the next token
    # From 0 to 1: how much the rest of the clip is expected to change them. Needs --change-head.
    change: float | None


class Guess(NamedTuple):
    """The likeliest next token at one moment."""

    token: int
    probability: float
    time_ms: float  # from the sentence's start

    @classmethod
    def of(cls, prediction: Prediction, time_ms: float) -> "Guess":
        log_prob, token = prediction.log_probs.max(0)
        return cls(int(token), math.exp(log_prob), time_ms)


@dataclass
class Moment:
    """What a policy may know. It is asked after each segment closes, and after each token."""

    segments: int  # closed so far
    tokens: int  # written so far
    predict: Callable[[], Prediction]
    time_ms: float = 0.0  # how much of the sentence has been read
    # Of this same token, at each earlier moment when the policy looked at the prediction.
    guesses: Sequence[Guess] = ()

    @property
    def prediction(self) -> Prediction:
        """Costs a decoder step, which is not repeated if the token is then written."""
        return self.predict()


class Policy(ABC):
    """It must keep no state: it serves many streams, and may be asked twice about one moment."""

    first_block = 1  # segments that close before it is first asked; they are re-encoded together

    @abstractmethod
    def should_write(self, moment: Moment) -> bool:
        """True to write the next token now, False to read another segment."""

    def check_fits(self, network: SimultaneousNetwork) -> None:  # noqa: B027
        """Raise an `InputError` if the network lacks something that this policy needs."""


POLICIES: Registry[type[Policy]] = Registry("policy")
register_policy = POLICIES.register  # makes a policy available as `--policy NAME:ARGUMENTS`


@register_policy("waitk")
class WaitK(Policy):
    """Wait for k segments, then write `rate` tokens a segment (SimulSLT, section 3.4.2)."""

    def __init__(self, k: int, rate: float = 1) -> None:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
            raise InputError(f"the rate must be above 0, not {rate!r}.")
        self.first_block = int(k)
        self.rate: float = float(rate)

    def should_write(self, moment: Moment) -> bool:
        return moment.segments >= self.first_block + math.floor(moment.tokens / self.rate)


@register_policy("stable")
class Stable(Policy):
    """Write a token once the model has held it to be this likely for `ms` milliseconds.

    A model is often sure of a sign before it has seen it, from the sentences that it knows or
    from how the sign begins. The wait gives the rest of the sign its chance to say otherwise.
    """

    def __init__(self, probability: float, ms: float = 400) -> None:
        if not isinstance(probability, Real) or not 0 <= float(probability) <= 1:
            raise InputError(f"the probability must be from 0 to 1, not {probability!r}.")
        if not isinstance(ms, Real) or not 0 <= float(ms) < math.inf:
            raise InputError(f"the wait must be at least 0 milliseconds, not {ms!r}.")
        self.probability: float = float(probability)
        self.ms: float = float(ms)

    def should_write(self, moment: Moment) -> bool:
        present = Guess.of(moment.prediction, moment.time_ms)
        for guess in (present, *reversed(moment.guesses)):
            if guess.token != present.token or guess.probability < self.probability:
                return False
            if present.time_ms - guess.time_ms >= self.ms - _ROUNDING_MS:
                return True
        return False


@register_policy("adaptive")
class Adaptive(Policy):
    """Write when the rest of the clip is expected to change the prediction by little."""

    def __init__(self, threshold: float) -> None:
        if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
            raise InputError(f"the threshold must be from 0 to 1, not {threshold!r}.")
        self.threshold: float = float(threshold)

    def check_fits(self, network: SimultaneousNetwork) -> None:
        if network.change_head is None:
            raise InputError("the adaptive policy needs a model trained with --change-head.")

    def should_write(self, moment: Moment) -> bool:
        change = moment.prediction.change
        return change is not None and change < self.threshold


def parse_policy(spec: str) -> Policy:
    """Build the policy that "NAME:ARGUMENTS" names, such as "waitk:2,rate=2"."""
    name, _, arguments = spec.partition(":")
    kind = POLICIES[name]
    signature = inspect.signature(kind)
    try:
        positional, named = _literal_arguments(arguments)
        signature.bind(*positional, **named)
    except (SyntaxError, ValueError, TypeError):
        form = f"{name}:{','.join(signature.parameters)}"
        raise InputError(f"{spec!r} does not fit the form {form}.") from None
    return kind(*positional, **named)


def _literal_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    """Read the arguments of a call, without running any of it."""
    call = ast.parse(f"policy({text})", mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise ValueError(text)
    positional = [ast.literal_eval(argument) for argument in call.args]
    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return positional, named


def parse_lags(text: str) -> list[int]:
    """The k values in "3" or "1,3,5,7"."""
    try:
        lags = [int(part) for part in str(text).split(",")]
    except ValueError:
        raise InputError(
            f"--waitk must be whole numbers such as 3 or 1,3,5,7, not {text!r}."
        ) from None
    return [WaitK(k).first_block for k in lags]
