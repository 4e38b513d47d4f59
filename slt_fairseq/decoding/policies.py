"""Read/write policies: when the streaming session writes its next token."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from torch import Tensor

from slt_fairseq.errors import InputError


@dataclass(frozen=True)
class Prediction:
    log_probs: Tensor  # (vocabulary,), for the next token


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
    first_block = 1  # segments that close before the policy is first asked; they are re-encoded together

    @abstractmethod
    def should_write(self, moment: Moment) -> bool:
        """True to write the next token now, False to read another segment."""


class WaitK(Policy):
    """Wait for k segments, then write one token a segment."""

    def __init__(self, k: int) -> None:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        self.first_block = int(k)

    def should_write(self, moment: Moment) -> bool:
        return moment.segments >= self.first_block + moment.tokens


def parse_lags(text: str) -> list[int]:
    """The k values in "3" or "1,3,5,7"."""
    try:
        lags = [int(part) for part in str(text).split(",")]
    except ValueError:
        raise InputError(f"--waitk must be whole numbers such as 3 or 1,3,5,7, not {text!r}.") from None
    return [WaitK(k).first_block for k in lags]
