"""The general table: a row a clip."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.flags import cli_option
from slt_fairseq.corpora import columns
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import Table, open_table
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.corpora.label_dicts import is_pickle, read_label_dict
from slt_fairseq.corpora.subtitles import SUBTITLE_ENDINGS, note_versions, read_subtitles
from slt_fairseq.corpora.time_columns import TIME_ROLES, TimeColumns, TimeUnit
from slt_fairseq.corpora.workbooks import require_value
from slt_fairseq.features.sources import clip_endings

_CLIP_ROLES = ("features", *TIME_ROLES)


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
        self._unit = None if self.time_unit is None else TimeUnit.parse(self.time_unit)
        self._has_read_a_table = False
        self._has_read_times = False
        self._subtitles: list[Path] = []

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        if path.suffix.lower() in SUBTITLE_ENDINGS:
            self._subtitles.append(path)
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
        if self.time_unit and reading.needs_clips and not self._has_read_times:
            raise InputError("--time-unit is given, but no table has a start or end column.")
        note_versions(self._subtitles, reading.findings)

    def _read_table(self, path: Path, reading: Reading) -> Iterator[Clip]:
        table = self._open(path, reading)
        rows = list(table.rows(reading.findings))
        with located(path):
            roles = self._roles(table, [row for _, row in rows], reading)
        unused = [name for name in table.columns if name and name not in roles.values()]
        if unused:
            reading.findings.notice(f"{path}: unused columns: {', '.join(unused)}.")
        times = TimeColumns(roles, [row for _, row in rows], self._unit)
        files: dict[str, Path | None] = {}  # the rows of a recording share its path
        for number, (place, row) in enumerate(rows, 1):
            cells = {role: row[name] for role, name in roles.items()}
            cells.setdefault("id", f"{reading.name_of(path)}/{number}")
            with reading.findings.row(place):
                for name in roles.values():
                    require_value(row[name], name)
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
        wanted = [role for role in columns.NAMES if reading.needs_clips or role not in _CLIP_ROLES]
        roles = self._choices.assign(table.columns, wanted, rows)
        time_roles = roles.keys() & TIME_ROLES
        self._has_read_times |= bool(time_roles)
        if reading.needs_clips and len(time_roles) < 2:
            unused = self._choices.unused(table.columns, roles)
            columns.refuse_unread_times(unused, rows, roles)
        return roles


def _labels(place: str, cells: Mapping[str, str]) -> Clip:
    optional = {role: cells.get(role, "") for role in ("gloss", "signer", "language", "split")}
    return Clip(place, cells["id"], cells["text"], None, None, **optional)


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
