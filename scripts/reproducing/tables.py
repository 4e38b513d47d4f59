"""The papers' tables, as the files in scripts/tables describe them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text

TABLES = Path(__file__).resolve().parents[1] / "tables"


@dataclass(frozen=True)
class Column:
    """Written "SPLIT METRIC", and for a simultaneous model "SPLIT METRIC k=K"."""

    split: str
    metric: str
    lag: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Column":
        title, _, lag = text.partition(" k=")
        split, metric = title.split()
        return cls(split, metric, int(lag) if lag else None)

    def __str__(self) -> str:
        title = f"{self.split} {self.metric}"
        return title if self.lag is None else f"{title} k={self.lag}"

    @property
    def is_about_encoder(self) -> bool:
        return self.metric.startswith(("cad", "asd"))

    @property
    def is_latency(self) -> bool:
        return self.metric in ("AL", "LAAL", "AP", "DAL")


@dataclass(frozen=True)
class Row:
    name: str
    data: str  # the feature set, a name for --data
    recipe: str
    set: dict[str, Any] = field(default_factory=dict)  # changes to the recipe
    teacher: str | None = None  # the recipe of a teacher to distil from
    offline: bool = False  # in a simultaneous table, a model that reads whole clips
    published: dict[Column, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]

    @classmethod
    def load(cls, name: str) -> "Table":
        path = Path(name) if name.endswith(".yaml") else TABLES / f"{name}.yaml"
        plain: Any = OmegaConf.to_container(OmegaConf.create(read_text(path)))
        columns = [Column.parse(text) for text in plain["columns"]]
        rows = []
        for own in plain["rows"]:
            fields = {**plain.get("every_row", {}), **own}
            figures = zip(columns, fields.pop("published", []))
            published = {column: value for column, value in figures if value is not None}
            rows.append(Row(**fields, published=published))
        return cls(plain["title"], columns, rows)

    @property
    def lags(self) -> list[int]:
        return sorted({column.lag for column in self.columns if column.lag})

    def select(self, names: list[str] | None) -> list[Row]:
        """The rows of these names, or all of them."""
        known = [row.name for row in self.rows]
        for name in names or ():
            if name not in known:
                choices = ", ".join(map(repr, known))
                raise InputError(f"the table has no row {name!r}, only {choices}.")
        return [row for row in self.rows if row.name in (names or known)]


def table_names() -> list[str]:
    return sorted(path.stem for path in TABLES.glob("*.yaml"))
