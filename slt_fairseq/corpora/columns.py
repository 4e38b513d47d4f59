"""Which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slt_fairseq.common.errors import InputError
from slt_fairseq.corpora.clip import SPLIT_NAMES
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
_RANGE = re.compile(r"\d[\d:.,]* *(-+>?|–|—) *\d[\d:.,]*")

Rows = Sequence[Mapping[str, str]]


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

    def assign(self, columns: Sequence[str], roles: Sequence[str], rows: Rows) -> dict[str, str]:
        """The column of each role that has one."""
        found: dict[str, str] = {}
        for role in roles:
            candidates = self.candidates(role, columns)
            if role == "split" and not candidates and role not in self.mapped:
                unused = self.unused(columns, found)
                candidates = [name for name in unused if _holds_splits(name, rows)]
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
        if "text" not in self.mapped and found["text"] != "text":
            _refuse_numbers_as_text(found["text"], rows)
        return found

    def unused(self, columns: Sequence[str], roles: Mapping[str, str]) -> list[str]:
        """The columns that have no role, though the user has not said so."""
        known = {"", *roles.values(), *self.ignored}
        return [name for name in columns if name not in known]


def counts_milliseconds(column: str) -> bool:
    return column.endswith(_MILLISECONDS)


def refuse_unread_times(unused: Sequence[str], rows: Rows, roles: Mapping[str, str]) -> None:
    """Refuse unused columns that seem to cut clips out of recordings, by name or by content."""
    varying = _varying_in_a_recording(unused, rows, roles.get("features"))
    numeric = [name for name in unused if _holds_times(name, rows)]
    suspects = [name for name in numeric if _TIME_WORDS.search(name)]
    changing = [name for name in numeric if name in varying]
    lacking = 1 if "start" in roles or "end" in roles else 2
    if len(changing) >= lacking and len(suspects) < lacking:
        suspects = [name for name in numeric if name in suspects or name in changing]
    if suspects:
        raise InputError(
            f"the columns {', '.join(suspects)} may say where each clip lies in its recording. "
            "If so, pass --column start=NAME and --column end=NAME or duration=NAME, with "
            "--time-unit unless they count seconds. If not, pass --ignore-column NAME for each."
        )
    for name in unused:
        ranges = [row[name] for row in rows if _RANGE.fullmatch(row[name])]
        if 2 * len(ranges) > len(rows) and (name in varying or ":" in ranges[0]):
            raise InputError(
                f"the column {name} may say where each clip lies in its recording, as in "
                f"{ranges[0]!r}. If so, divide it into the columns start and end. "
                f"If not, pass --ignore-column {name}."
            )


def _varying_in_a_recording(names: Sequence[str], rows: Rows, recording: str | None) -> set[str]:
    varying: set[str] = set()
    if recording is None:
        return varying
    first_rows: dict[str, Mapping[str, str]] = {}
    for row in rows:
        first = first_rows.setdefault(row[recording], row)
        varying.update(name for name in names if row[name] != first[name])
    return varying


def _holds_splits(column: str, rows: Rows) -> bool:
    splits = [SPLIT_NAMES.get(row[column].lower()) for row in rows if row[column]]
    return "train" in splits and 2 * splits.count(None) < len(splits)


def _refuse_numbers_as_text(column: str, rows: Rows) -> None:
    """A column called "sentence" may number the sentences."""
    if rows and all(row[column].isdigit() for row in rows):
        raise InputError(
            f"the column {column} holds only numbers. "
            "Name the column of the translations with --column text=NAME."
        )


def _holds_times(column: str, rows: Rows) -> bool:
    cells = [row[column] for row in rows if row[column]]
    times = sum(is_time(cell) or cell.replace(":", "").isdigit() for cell in cells)
    return 2 * times > len(cells)
