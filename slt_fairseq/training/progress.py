"""Following a training through the records that fairseq logs as JSON."""

import json
import logging
import time
from collections.abc import Callable

from slt_fairseq.metrics.quality import TITLES

Report = Callable[[str], None]

_LONGEST_SILENCE = 60  # seconds


class Progress(logging.Handler):
    """Reports each validation's scores and the time left, and passes warnings on."""

    def __init__(self, updates: int, metric: str, report: Report, by_rules: bool = False) -> None:
        super().__init__()
        self.updates = updates  # 0 if the schedule decides when to stop
        self.metric = metric
        self.report = report
        self.by_rules = by_rules  # the rules chose the settings, and they follow no paper
        self.timed: list[tuple[int, float]] = []  # updates done, and the clock then
        self.validation_seconds = 0.0  # of the latest validation
        self._reported_at = time.monotonic()

    @property
    def seconds_per_update(self) -> float | None:
        if len(self.timed) < 2:
            return None
        first_update, start = self.timed[0]
        last_update, end = self.timed[-1]
        return (end - start) / (last_update - first_update)

    def emit(self, record: logging.LogRecord) -> None:
        if self.by_rules and getattr(record, "compares_with_paper", False):
            return
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.report(f"Warning: {message}")
        elif record.name == "train_inner" and message.startswith("{"):
            self._trained(json.loads(message))
        elif record.name == "valid" and message.startswith("{"):
            self._validated(json.loads(message))

    def _trained(self, figures: dict[str, str]) -> None:
        done = int(figures["num_updates"])
        now = time.monotonic()
        self.timed.append((done, now))
        if now - self._reported_at > _LONGEST_SILENCE:
            self._show(done, f"training loss {float(figures['loss']):.2f}")

    def _validated(self, figures: dict[str, str]) -> None:
        if self.timed:
            self.validation_seconds = time.monotonic() - self.timed[-1][1]
        text = f"dev loss {float(figures['valid_loss']):.2f}"
        if self.metric in TITLES:
            text += f", dev {TITLES[self.metric]} {float(figures[f'valid_{self.metric}']):.2f}"
        self._show(int(figures["valid_num_updates"]), text)

    def _show(self, done: int, text: str) -> None:
        self._reported_at = time.monotonic()
        line = f"update {done:,}"
        if self.updates:
            line += f" of {self.updates:,}"
        line += f": {text}"
        pace = self.seconds_per_update
        if pace is not None and done < self.updates:
            line += f"; {duration((self.updates - done) * pace)} left"
        self.report(line)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
