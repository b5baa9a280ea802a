"""A table of typed values. It becomes text only when it is printed or written."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from itertools import groupby
from typing import Any, Literal, Self

from thinkworth.report.meanings import MEANINGS

Interval = tuple[float, float]
Value = str | float | Interval | None


class Unit(Enum):
    TEXT = "text"
    COUNT = "count"
    COUNT_CHANGE = "count_change"
    PERCENT = "percent"
    """A fraction from 0 to 1, shown as a percentage. The next two are differences of fractions."""
    POINTS = "points"
    POINTS_CHANGE = "points_change"
    NUMBER = "number"
    SECONDS = "seconds"
    MONEY = "money"

    def scaled(self, number: float) -> float:
        """Return the number as a table gives it, with no rounding that a reader could notice."""
        if self in (Unit.PERCENT, Unit.POINTS, Unit.POINTS_CHANGE):
            return round(number * 100, 10)
        return number

    def to_text(self, value: Value) -> str:
        if value is None:
            return "-"
        if isinstance(value, str):
            return value
        if isinstance(value, tuple):
            return f"{self.to_text(value[0])} to {self.to_text(value[1])}"
        if self is Unit.MONEY:  # It has three digits however small it is, and no exponent.
            return format(Decimal(f"{value:.2e}"), "f")
        return format(self.scaled(value), _FORMATS[self])


_FORMATS = {
    Unit.TEXT: "",
    Unit.COUNT: "z,.0f",
    Unit.COUNT_CHANGE: "+z,.0f",
    Unit.PERCENT: "z.1f",
    Unit.POINTS: "z.2f",
    Unit.POINTS_CHANGE: "+z.1f",
    Unit.NUMBER: "z.3f",
    Unit.SECONDS: ",.1f",
}


def percent(rate: float | Interval | None) -> str:
    """Return a rate or its interval for a sentence, rounded exactly as a table rounds it."""
    if isinstance(rate, tuple):
        return f"{percent(rate[0])} to {percent(rate[1])}"
    return "unknown" if rate is None else f"{Unit.PERCENT.to_text(rate)}%"


@dataclass(frozen=True)
class Column:
    name: str
    unit: Unit = Unit.TEXT
    source: str | Callable[[Any], Value] | None = None
    """The field of a record that it shows, or a function of the record. The default is the name."""
    interval: bool = False
    """Each value is a pair of ends."""
    optional: bool = False
    """``Table.of`` leaves the column out if all its values are unknown or 0."""
    detail: bool = False
    """The terminal shows the column only with ``--wide``, and the page only when asked."""
    expendable: bool = False
    """Without ``--wide``, the terminal shows the column only if there is room for it."""
    footnote: bool = False
    """The name does not explain itself, so the terminal prints the help below the table."""
    group: str = ""
    """A heading that neighbouring columns share, such as a benchmark's name."""
    best: Literal["highest", "lowest"] | None = None
    """Which value is printed in bold."""
    csv_name: str = ""
    """The heading in CSV, if it differs. Programs read it, so it holds no display names."""

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()

    @property
    def field(self) -> str:
        return self.source if isinstance(self.source, str) else self.name

    @property
    def help(self) -> str:
        return MEANINGS.get(self.field, "")

    def read(self, record: object) -> Value:
        return self.source(record) if callable(self.source) else getattr(record, self.field)


@dataclass(frozen=True)
class Table:
    """The columns of text that come first are the labels of the rows."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    notes: Sequence[str] = ()
    """Sentences that a reader needs in order to read the table."""
    unranked: Collection[int] = ()
    """The rows that are bounds and not methods, and so are never the best."""

    @classmethod
    def of(
        cls, title: str, records: Iterable[object], columns: Sequence[Column], *notes: str
    ) -> Self:
        """Return a table with a row for each record. A column with no value becomes a detail."""
        rows = [[column.read(record) for column in columns] for record in records]
        columns, kept = [*columns], []
        for at, column in enumerate(columns):
            values = [row[at] for row in rows]
            if set(values) == {None}:
                columns[at] = replace(column, detail=True)
            if any(values) or not column.optional:
                kept.append(at)
        return cls(title, columns, rows, notes).select(kept)

    @property
    def label_count(self) -> int:
        figures = (at for at, column in enumerate(self.columns) if column.unit is not Unit.TEXT)
        return next(figures, len(self.columns))

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each shared heading with the number of columns that it spans, if there are any."""
        groups = [column.group for column in self.columns]
        return [(group, len([*span])) for group, span in groupby(groups)] if any(groups) else []

    def select(self, positions: Sequence[int]) -> Self:
        """Return the table with only these columns."""
        columns = [self.columns[at] for at in positions]
        rows = [[row[at] for at in positions] for row in self.rows]
        return replace(self, columns=columns, rows=rows)

    def without_details(self) -> Self:
        return self.select([at for at, column in enumerate(self.columns) if not column.detail])

    def cells(self) -> list[list[str]]:
        """Return the rows as rounded text, which is not yet escaped for any format."""
        return [
            [column.unit.to_text(value) for column, value in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]

    def best_cells(self) -> set[tuple[int, int]]:
        """Return the row and column of each best value, and of those that look the same."""
        ranked = {
            number: row for number, row in enumerate(self.rows) if number not in self.unranked
        }
        cells, best_cells = self.cells(), set()
        for at, column in enumerate(self.columns):
            values = [value for row in ranked.values() if isinstance(value := row[at], int | float)]
            if column.best and len(values) > 1:
                best = column.unit.to_text(max(values) if column.best == "highest" else min(values))
                best_cells |= {(number, at) for number in ranked if cells[number][at] == best}
        return best_cells
