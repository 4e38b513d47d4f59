"""Which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.delimited import column_name, is_time

_SECONDS = ("", "_s", "_sec", "_secs", "_seconds")
_MILLISECONDS = ("_ms", "_msec", "_millis", "_milliseconds")


def _with_units(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name in names for unit in _SECONDS + _MILLISECONDS)


def _as_files(*names: str) -> tuple[str, ...]:
    endings = ("", "_path", "_file", "_name", "_filename")
    return tuple(name + ending for name in names for ending in endings)


# A column that has the role's own name wins over the other names.
NAMES = {
    "id": ("clip_id", "sentence_id", "utterance_id", "uid", "key", "name"),
    "features": (
        *_as_files("video", "feature", "features", "pose", "keypoints", "clip", "recording"),
        *("file", "file_name", "filename", "file_path", "filepath", "path", "media"),
    ),
    "text": ("translation", "sentence", "caption", "subtitle", "transcript"),
    "gloss": ("glosses", "orth", "gloss_sequence"),
    "signer": ("signer_id", "speaker", "speaker_id", "participant", "participant_id"),
    "language": ("lang", "sign_language"),
    "start": _with_units("start", "start_time", "starttime", "begin", "begin_time", "onset"),
    "end": _with_units("end", "end_time", "endtime", "stop", "stop_time"),
    "duration": _with_units("duration"),
    "split": (),
}
_TIME_WORDS = re.compile(r"start|begin|onset|offset|stop|(^|_)(end|(from|to|in|out|t\d)($|_))")


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says about columns."""

    mapped: Mapping[str, str]  # role to column
    ignored: frozenset[str]

    @classmethod
    def parse(cls, mappings: Sequence[str], ignored: Sequence[str]) -> "ColumnChoices":
        mapped: dict[str, str] = {}
        for mapping in mappings:
            role, _, column = mapping.partition("=")
            role = role.strip().lower()
            if role not in NAMES or not column:
                raise InputError(
                    f"--column {mapping} must be ROLE=NAME, where ROLE is one of "
                    f"{', '.join(NAMES)}."
                )
            if role in mapped:
                raise InputError(f"--column names two columns for {role}.")
            mapped[role] = column_name(column)
        return cls(mapped, frozenset(map(column_name, ignored)))

    def candidates(self, role: str, columns: Sequence[str]) -> list[str]:
        if role in self.mapped:
            return [name for name in columns if name == self.mapped[role]]
        taken = {*self.ignored, *self.mapped.values()}
        free = [name for name in columns if name not in taken]
        if role in free:
            return [role]
        return [name for name in free if name in NAMES[role]]

    def assign(self, columns: Sequence[str], roles: Sequence[str]) -> dict[str, str]:
        """The column of each role that has one."""
        found = {}
        for role in roles:
            candidates = self.candidates(role, columns)
            if len(candidates) > 1:
                raise InputError(
                    f"the columns {' and '.join(candidates)} could each be the {role}. "
                    f"Choose one, as in --column {role}={candidates[0]}."
                )
            if candidates:
                found[role] = candidates[0]
            elif role in self.mapped:
                raise InputError(
                    f"there is no column {self.mapped[role]!r}, only {', '.join(columns)}."
                )
        if "end" in found or "start" not in found:
            found.pop("duration", None)
        return found


def counts_milliseconds(column: str) -> bool:
    return column.endswith(_MILLISECONDS)


def possible_time_columns(
    unused: Sequence[str], rows: Sequence[Mapping[str, str]], recording_column: str | None
) -> list[str]:
    """The unused columns that seem to cut clips out of recordings, by their names or content."""
    numeric = [name for name in unused if _holds_times(name, rows)]
    named = [name for name in numeric if _TIME_WORDS.search(name)]
    if named or recording_column is None:
        return named
    first_rows: dict[str, Mapping[str, str]] = {}
    varying: set[str] = set()
    for row in rows:
        first = first_rows.setdefault(row[recording_column], row)
        varying.update(name for name in numeric if row[name] != first[name])
    if len(varying) < 2:
        return []
    return [name for name in numeric if name in varying]


def _holds_times(column: str, rows: Sequence[Mapping[str, str]]) -> bool:
    cells = [row[column] for row in rows if row[column]]
    times = sum(is_time(cell) or cell.replace(":", "").isdigit() for cell in cells)
    return 2 * times > len(cells)
