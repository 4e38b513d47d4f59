"""The general table: a row a clip."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.flags import cli_option
from slt_fairseq.corpora import columns
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import Table, open_table, seconds_in, uses_decimal_comma
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.corpora.label_dicts import is_pickle, read_label_dict
from slt_fairseq.corpora.subtitles import SUBTITLE_ENDINGS, read_subtitles
from slt_fairseq.features.frames import Span
from slt_fairseq.features.sources import clip_endings

_TIME_ROLES = ("start", "end", "duration")
_CLIP_ROLES = ("features", *_TIME_ROLES)


@register_label_format("table")
@dataclass
class TableFormat(LabelFormat):
    summary = "tables (TSV, CSV or .xlsx) with a row a clip; or SRT or VTT files"
    example = "--train train.tsv --dev dev.tsv --out data"
    clips_lie_beside = True

    column: Sequence[str] = cli_option(
        (),
        f"the column for a role, if it has no common name. Roles: {', '.join(columns.NAMES)}",
        "ROLE=NAME",
        action="append",
    )
    ignore_column: Sequence[str] = cli_option(
        (), "a column not to use, whatever its name suggests", "NAME", action="append"
    )
    time_unit: str | None = cli_option(
        None, "of the start and end columns: s (the default), ms, or frames, as in 25fps", "UNIT"
    )
    sheet: str | None = cli_option(None, "the workbook's sheet that holds the labels", "NAME")

    def __post_init__(self) -> None:
        self._choices = columns.ColumnChoices.parse(self.column, self.ignore_column)
        self._units_a_second = None if self.time_unit is None else _units_a_second(self.time_unit)
        self._has_read_a_table = False

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        if path.suffix.lower() in SUBTITLE_ENDINGS:
            return read_subtitles(path, reading)
        if path.suffix.lower() == ".eaf":
            raise InputError(f"{path} is an ELAN file. Read it with `slt prepare elan`.")
        if is_pickle(path):
            return read_label_dict(path, reading)
        self._has_read_a_table = True
        return self._read_table(path, reading)

    def finish(self, reading: Reading) -> None:
        for_tables = self.column or self.ignore_column or self.time_unit or self.sheet
        if for_tables and not self._has_read_a_table:
            raise InputError("the options for columns and sheets apply only to tables.")

    def _read_table(self, path: Path, reading: Reading) -> Iterator[Clip]:
        table = self._open(path, reading)
        rows = list(table.rows(reading.findings))
        with located(path):
            roles = self._roles(table, [row for _, row in rows], reading)
        unused = [name for name in table.columns if name and name not in roles.values()]
        if unused:
            reading.findings.notice(f"{path}: unused columns: {', '.join(unused)}.")
        times = _Times(roles, [row for _, row in rows], self._units_a_second)
        files: dict[str, Path | None] = {}  # the rows of a recording share its path
        for number, (place, row) in enumerate(rows, 1):
            cells = {role: row[name] for role, name in roles.items()}
            cells.setdefault("id", f"{reading.name_of(path)}/{number}")
            with reading.findings.row(place):
                named = cells.get("features", cells["id"])
                if reading.needs_clips and named not in files:
                    files[named] = _clip_file(named, path, reading)
                yield replace(
                    _labels(place, cells), features=files.get(named), span=times.span(row)
                )

    def _open(self, path: Path, reading: Reading) -> Table:
        if not reading.needs_clips:
            sources = ["gloss"]
        elif reading.clips is None:
            sources = ["features"]
        else:
            sources = ["features", "id"]

        def is_header(names: Sequence[str]) -> bool:
            has_source = any(self._choices.candidates(role, names) for role in sources)
            return has_source and bool(self._choices.candidates("text", names))

        shown = [self._choices.mapped.get(role, role) for role in (sources[0], "text")]
        wanted = f"{' and '.join(shown)} (--column {sources[0]}=NAME names another)"
        return open_table(path, is_header, wanted, self.sheet)

    def _roles(
        self, table: Table, rows: Sequence[Mapping[str, str]], reading: Reading
    ) -> dict[str, str]:
        if not reading.needs_clips:
            wanted = [role for role in columns.NAMES if role not in _CLIP_ROLES]
            return self._choices.assign(table.columns, wanted)
        roles = self._choices.assign(table.columns, list(columns.NAMES))
        time_roles = roles.keys() & _TIME_ROLES
        if self.time_unit and not time_roles:
            raise InputError("--time-unit is given, but the table has no start or end column.")
        if len(time_roles) == 2:
            return roles
        known = {"", *roles.values(), *self._choices.ignored}
        unused = [name for name in table.columns if name not in known]
        suspects = columns.possible_time_columns(unused, rows, roles.get("features"))
        if suspects:
            raise InputError(
                f"the columns {', '.join(suspects)} may say where each clip lies in its "
                "recording. If so, pass --column start=NAME --column end=NAME, with --time-unit "
                "unless they count seconds. If not, pass --ignore-column NAME for each."
            )
        return roles


class _Times:
    """A table's columns of times."""

    def __init__(
        self,
        roles: Mapping[str, str],
        rows: Sequence[Mapping[str, str]],
        units_a_second: float | None,
    ) -> None:
        self._roles = roles
        self._units_a_second = units_a_second
        names = [roles[role] for role in _TIME_ROLES if role in roles]
        self._has_decimal_commas = any(
            uses_decimal_comma(row[name]) for row in rows for name in names
        )

    def span(self, row: dict[str, str]) -> Span | None:
        roles = self._roles
        start = self._seconds(row, roles.get("start"))
        end = self._seconds(row, roles.get("end") or roles.get("duration"))
        has_both_columns = "start" in roles and ("end" in roles or "duration" in roles)
        if has_both_columns and (start is None) != (end is None):
            raise InputError("give both start and end, or neither.")
        if start is None:
            return None if end is None else Span(0.0, end)
        if "duration" in roles and end is not None:
            return Span(start, start + end)
        return Span(start, end)

    def _seconds(self, row: dict[str, str], column: str | None) -> float | None:
        if column is None:
            return None
        value = seconds_in(row, column, self._has_decimal_commas)
        if value is None or ":" in row[column]:
            return value
        by_name = 1000 if columns.counts_milliseconds(column) else 1
        return value / (self._units_a_second or by_name)


def _labels(place: str, cells: Mapping[str, str]) -> Clip:
    optional = {role: cells.get(role, "") for role in ("gloss", "signer", "language", "split")}
    return Clip(place, cells["id"], cells["text"], None, None, **optional)


def _units_a_second(unit: str) -> float:
    named = {"s": 1.0, "ms": 1000.0}
    if unit in named:
        return named[unit]
    rate = re.fullmatch(r"([1-9]\d*(\.\d+)?) ?fps", unit)
    if rate is None:
        raise InputError(f"--time-unit must be s, ms or a frame rate such as 25fps, not {unit!r}.")
    return float(rate[1])


def _clip_file(cell: str, table: Path, reading: Reading) -> Path | None:
    """A path from the table's folder. With --clips, a path from there, or a name below it."""
    if not cell:
        raise InputError("the features cell is empty.")
    named = PurePosixPath(cell.replace("\\", "/"))
    has_ending = named.suffix.lower() in clip_endings()
    stem = named.stem if has_ending else named.name
    if reading.clips is None:
        beside = table.parent / named
        if has_ending or beside.exists() or len(named.parts) > 1:
            return beside
        return reading.locate(table, stem)
    if not named.is_absolute() and (reading.clips / named).exists():
        return reading.clips / named
    home = table.parent / named.parent if len(named.parts) > 1 else None
    return reading.locate(table, stem, home=home)
