"""Read/write policies: when the streaming session writes its next token."""

import ast
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TypeVar

from torch import Tensor

from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.simultaneous import SimultaneousNetwork


@dataclass(frozen=True)
class Prediction:
    log_probs: Tensor  # (vocabulary,), for the next token
    change: (
        float | None
    )  # from 0 to 1: how much the rest of the clip is expected to change them; needs --change-head


@dataclass
class Moment:
    """What a policy may know. It is asked after each segment closes, and again after each token written."""

    segments: int  # closed so far
    tokens: int  # written so far
    predict: Callable[[], Prediction]

    @cached_property
    def prediction(self) -> Prediction:
        """Costs a decoder step, which is not repeated if the token is then written."""
        return self.predict()


class Policy(ABC):
    """One instance serves many streams, so it must keep no state of its own."""

    first_block = (
        1  # segments that close before the policy is first asked; they are re-encoded together
    )

    @abstractmethod
    def should_write(self, moment: Moment) -> bool:
        """True to write the next token now, False to read another segment."""

    def check_fits(self, network: SimultaneousNetwork) -> None:  # noqa: B027
        """Raise an `InputError` if the network lacks something that this policy needs."""


POLICIES: dict[str, type[Policy]] = {}
Kind = TypeVar("Kind", bound=type[Policy])


def register_policy(name: str) -> Callable[[Kind], Kind]:
    """Make a policy available as `--policy NAME:ARGUMENTS`."""

    def register(kind: Kind) -> Kind:
        POLICIES[name] = kind
        return kind

    return register


@register_policy("waitk")
class WaitK(Policy):
    """Wait for k segments, then write `rate` tokens a segment."""

    def __init__(self, k: int, rate: float = 1) -> None:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
            raise InputError(f"the rate must be above 0, not {rate!r}.")
        self.first_block = int(k)
        self.rate: float = float(rate)

    def should_write(self, moment: Moment) -> bool:
        return moment.segments >= self.first_block + math.floor(moment.tokens / self.rate)


@register_policy("adaptive")
class Adaptive(Policy):
    """Write when the model expects the rest of the clip to change its prediction by less than a threshold."""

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
    """Build the policy that "NAME:ARGUMENTS" names, such as "waitk:2,rate=2". Arguments are literals."""
    name, _, arguments = spec.partition(":")
    if name not in POLICIES:
        raise InputError(f"there is no policy {name!r}, only {', '.join(POLICIES)}.")
    signature = inspect.signature(POLICIES[name])
    try:
        call = ast.parse(f"policy({arguments})", mode="eval").body
        assert isinstance(call, ast.Call)
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        bound = signature.bind(*map(ast.literal_eval, call.args), **named)
    except (SyntaxError, ValueError, TypeError, AssertionError):
        raise InputError(
            f"{spec!r} does not fit the form {name}:{','.join(signature.parameters)}."
        ) from None
    return POLICIES[name](*bound.args, **bound.kwargs)


def parse_lags(text: str) -> list[int]:
    """The k values in "3" or "1,3,5,7"."""
    try:
        lags = [int(part) for part in str(text).split(",")]
    except ValueError:
        raise InputError(
            f"--waitk must be whole numbers such as 3 or 1,3,5,7, not {text!r}."
        ) from None
    return [WaitK(k).first_block for k in lags]
