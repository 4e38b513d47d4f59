"""From a table's cells to the part of a recording that each row is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.columns import counts_milliseconds
from slt_fairseq.corpora.delimited import seconds_in, uses_decimal_comma
from slt_fairseq.features.frames import Span

TIME_ROLES = ("start", "end", "duration")
_SHORTEST_SPAN = 0.01  # seconds; less than a frame of ordinary video
_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d):(\d\d)")
_DECIMAL_POINT = re.compile(r"\d+\.(\d{1,2}|\d{4,})|\d{4,}\.\d+")


@dataclass(frozen=True)
class TimeUnit:
    """What a bare number counts."""

    per_second: float
    is_frames: bool = False

    @classmethod
    def parse(cls, unit: str) -> "TimeUnit":
        named = {"s": 1.0, "ms": 1000.0}
        if unit in named:
            return cls(named[unit])
        rate = re.fullmatch(r"([1-9]\d*(\.\d+)?) ?fps", unit)
        if rate is None:
            raise InputError(
                f"--time-unit must be s, ms or a frame rate such as 25fps, not {unit!r}."
            )
        return cls(float(rate[1]), is_frames=True)


class TimeColumns:
    """A table's columns of times."""

    def __init__(
        self, roles: Mapping[str, str], rows: Sequence[Mapping[str, str]], unit: TimeUnit | None
    ) -> None:
        self._roles = roles
        self._unit = unit
        names = [roles[role] for role in TIME_ROLES if role in roles]
        cells = [row[name] for row in rows for name in names]
        self._has_decimal_commas = any(map(uses_decimal_comma, cells))
        self._has_decimal_points = any(map(_DECIMAL_POINT.fullmatch, cells))
        timed = (row for row in rows if any(row[name] for name in names))
        self._cut_recordings = set(map(self._recording, timed))

    def span(self, row: dict[str, str]) -> Span | None:
        """None if the clip is its whole recording."""
        roles = self._roles
        start = self._seconds(row, roles.get("start"))
        end = self._seconds(row, roles.get("end") or roles.get("duration"))
        if start is None and end is None:
            if self._recording(row) in self._cut_recordings:
                raise InputError("the times are empty, but other rows cut this recording.")
            return None
        has_both_columns = "start" in roles and ("end" in roles or "duration" in roles)
        if has_both_columns and (start is None or end is None):
            raise InputError("give both start and end, or neither.")
        start = start or 0.0
        if "duration" in roles and end is not None:
            end += start
        span = Span(start, end)
        if end is not None and end - start < _SHORTEST_SPAN:
            raise InputError(f"the span {span} is too short for a sign. Is --time-unit right?")
        return span

    def _recording(self, row: Mapping[str, str]) -> tuple[str, ...]:
        """With its split: a recording that is whole in one and cut in another is a leak."""
        source = "features" if "features" in self._roles else "id"
        return tuple(row[self._roles[role]] for role in (source, "split") if role in self._roles)

    def _seconds(self, row: dict[str, str], column: str | None) -> float | None:
        if column is None or not row[column]:
            return None
        text = row[column]
        if _TIMECODE.fullmatch(text):
            return self._timecode_seconds(text, column)
        if text.endswith("ms") and text[0].isdigit():
            text = text.removesuffix("ms").strip()
            per_second = 1000.0
        elif ":" in text or text.endswith("s"):
            per_second = 1.0
        elif self._unit is not None:
            per_second = self._unit.per_second
        else:
            per_second = 1000.0 if counts_milliseconds(column) else 1.0
        is_likely_whole = per_second > 1 and not self._has_decimal_points
        value = seconds_in({column: text}, column, self._has_decimal_commas or is_likely_whole)
        assert value is not None
        return value / per_second

    def _timecode_seconds(self, text: str, column: str) -> float:
        """Hours, minutes, seconds and frames. At 29.97 fps, a timecode's second has 30 frames."""
        if self._unit is None or not self._unit.is_frames:
            raise InputError(
                f"{column} is {text!r}, which ends in a frame number. "
                "Give the video's rate, as in --time-unit 25fps."
            )
        hours, minutes, seconds, frames = map(int, text.split(":"))
        whole_rate = round(self._unit.per_second)
        if frames >= whole_rate:
            raise InputError(f"{column} is {text!r}, but a second has only {whole_rate} frames.")
        frames += whole_rate * (3600 * hours + 60 * minutes + seconds)
        return frames / self._unit.per_second
