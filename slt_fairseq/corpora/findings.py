"""What a run over a corpus has to tell: every bad row at once, and notices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import Clip


class Findings:
    """Collects faults, so that one run reports them all."""

    def __init__(self, skip_bad: bool = False, skip_missing: bool = False) -> None:
        self._skip_bad = skip_bad
        self._skip_missing = skip_missing or skip_bad
        self._faults: dict[str, None] = {}  # in order, and each once
        self._remedies: set[str | None] = set()  # the flags that would skip the faults
        self._notices: dict[str, None] = {}
        # Signing that is in no split, and must not be taken for a pause between sentences.
        self.left_out: list[Clip] = []

    @property
    def notices(self) -> list[str]:
        return list(self._notices)

    def notice(self, message: str) -> None:
        self._notices[message] = None

    def leave_out(self, message: str) -> None:
        self.notice(f"{message.rstrip('.')}. It is left out.")

    def bad_row(self, message: str) -> None:
        if self._skip_bad:
            self.leave_out(message)
        else:
            self._fault(message, "--skip-bad")

    def missing(self, clip: Clip, cause: str = "there is no such file") -> None:
        message = f"{clip.place}: {clip.features} is missing: {cause}."
        if self._skip_missing:
            self.leave_out(message)
        else:
            self._fault(message, "--skip-missing")

    def _fault(self, message: str, remedy: str | None) -> None:
        self._faults[message] = None
        self._remedies.add(remedy)

    @contextmanager
    def row(self, place: str, clip: Clip | None = None) -> Iterator[None]:
        """An input error inside makes this a bad row, and the run goes on after the block."""
        try:
            yield
        except InputError as error:
            self.bad_row(f"{place}: {error}")
            if clip is not None:
                self.left_out.append(clip)

    @contextmanager
    def file(self) -> Iterator[None]:
        """As `row`, for a fault that no flag skips, such as a file that has two readings."""
        try:
            yield
        except InputError as error:
            self._fault(str(error), None)

    @property
    def is_hopeless(self) -> bool:
        return None in self._remedies

    def raise_faults(self, with_advice: bool = True) -> None:
        if not self._faults:
            return
        flag = "--skip-bad" if "--skip-bad" in self._remedies else "--skip-missing"
        advice = f"{flag} leaves such rows out." if with_advice and not self.is_hopeless else ""
        raise InputError(listing(list(self._faults), advice))


def listing(faults: Sequence[str], advice: str) -> str:
    """The first fault and the advice on one line, then a line for each other fault."""
    first, *others = faults
    if not others:
        return f"{first} {advice}".strip()
    lines = [" ".join(filter(None, (first, advice, f"{len(others)} more:")))]
    lines += [f"  {fault}" for fault in others]
    lines.append(f"That makes {len(faults)} in all. {advice}".strip())
    return "\n".join(lines)
