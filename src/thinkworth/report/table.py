"""A table of typed values. It becomes text only when it is printed or written."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, Self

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

    def format(self, value: Value) -> str:
        if value is None:
            return "-"
        if isinstance(value, str):
            return value
        if isinstance(value, tuple):
            return f"{self.format(value[0])} to {self.format(value[1])}"
        if self is Unit.MONEY:  # three digits, however small the amount, and never an exponent
            return format(Decimal(f"{value:.3g}"), "f")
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


@dataclass(frozen=True)
class Column:
    name: str
    unit: Unit = Unit.TEXT
    source: str | Callable[[Any], Value] | None = None
    """The attribute or function by which ``Table.of`` reads a record. The default is the name."""
    help: str = ""
    why_empty: str = ""
    """The reason that a cell can be empty, for a reader of the page."""
    interval: bool = False
    """Each value is a pair of ends."""
    detail: bool = False
    """The terminal shows the column only with ``--wide``."""
    footnote: bool = False
    """The name does not explain itself, so the terminal prints the help below the table."""
    group: str = ""
    """A heading that neighbouring columns share, such as a benchmark's name."""
    best: Literal["highest", "lowest"] | None = None
    """Which value is printed in bold."""

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()

    def read(self, record: object) -> Value:
        if callable(self.source):
            return self.source(record)
        value: Value = getattr(record, self.source or self.name)
        return value


@dataclass(frozen=True)
class Table:
    """The columns of text that come first are the labels of the rows."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    notes: Sequence[str] = ()
    """Sentences that a reader needs in order to read the table."""

    @classmethod
    def of(
        cls, title: str, records: Iterable[object], columns: Sequence[Column], *notes: str
    ) -> Self:
        """Return a table with a row for each record, less the columns that have no value."""
        rows = [[column.read(record) for column in columns] for record in records]
        filled = [at for at in range(len(columns)) if any(row[at] is not None for row in rows)]
        return cls(title, columns, rows, notes).select(filled if rows else range(len(columns)))

    @property
    def label_count(self) -> int:
        figures = (at for at, column in enumerate(self.columns) if column.unit is not Unit.TEXT)
        return next(figures, len(self.columns))

    def select(self, positions: Sequence[int]) -> Self:
        columns = [self.columns[at] for at in positions]
        rows = [[row[at] for at in positions] for row in self.rows]
        return replace(self, columns=columns, rows=rows)

    def without_details(self) -> Self:
        return self.select([at for at, column in enumerate(self.columns) if not column.detail])

    def cells(self) -> list[list[str]]:
        """Return the rows as rounded text, which is not yet escaped for any format."""
        return [
            [column.unit.format(value) for column, value in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]

    def best_cells(self) -> set[tuple[int, int]]:
        """Return the row and column of each best value, and of those that look the same."""
        cells, best_cells = self.cells(), set()
        for at, column in enumerate(self.columns):
            numbers = [value for row in self.rows if isinstance(value := row[at], int | float)]
            if column.best and len(numbers) > 1:
                best = column.unit.format((max if column.best == "highest" else min)(numbers))
                best_cells |= {(number, at) for number, row in enumerate(cells) if row[at] == best}
        return best_cells
