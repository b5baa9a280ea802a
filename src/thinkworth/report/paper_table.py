"""Methods by benchmarks, with accuracy and tokens for each, as papers print them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, TypeVar

from thinkworth.errors import ThinkworthError, option
from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.report.views import AVERAGE, OVERALL_VIEWS
from thinkworth.tasks.catalogue import title

Row = TypeVar("Row")


class Cell(NamedTuple):
    accuracy: float | None = None
    tokens: float | None = None


def paper_table(
    methods: Mapping[str, Mapping[str, Cell]],
    oracles: Collection[str] = (),
    caption: str = "Accuracy in % and mean tokens",
) -> Table:
    """``methods`` has each method's cells by task. The ``oracles`` are never marked as best."""
    tasks = dict.fromkeys(task for cells in methods.values() for task in cells)
    ordered = sorted(tasks, key=lambda task: task in OVERALL_VIEWS)
    columns = [Column("Method", csv_name="method")]
    for task in ordered:
        group = task.capitalize() if task in OVERALL_VIEWS else title(task)
        accuracy = Column("Acc.", Unit.PERCENT, group=group, best="highest")
        tokens = Column("Tok.", Unit.COUNT, group=group, best="lowest")
        columns.append(replace(accuracy, csv_name=f"{task} accuracy"))
        columns.append(replace(tokens, csv_name=f"{task} tokens"))
    rows: list[list[Value]] = [
        [name, *(value for task in ordered for value in cells.get(task, Cell()))]
        for name, cells in methods.items()
    ]
    unranked = [number for number, name in enumerate(methods) if name in oracles]
    table = Table(caption, columns, rows, unranked=unranked)
    # Without golds there is no accuracy, and without counts there are no tokens.
    known = {columns[at].unit for row in rows for at, value in enumerate(row) if value is not None}
    return table.select([at for at, column in enumerate(columns) if column.unit in known])


def with_average(cells: Mapping[str, Cell], tasks: Sequence[str]) -> dict[str, Cell]:
    """Add the average of the tasks. It is unknown if one is absent, so that all can be compared."""
    if len(tasks) < 2:
        return dict(cells)
    accuracies, tokens = zip(*(cells.get(task, Cell()) for task in tasks), strict=True)
    average = Cell(*(None if None in each else fmean(each) for each in (accuracies, tokens)))
    return {**cells, AVERAGE: average}


def pick_rows(
    rows: Mapping[str, Row], requested: Sequence[str], noun: str = "row"
) -> dict[str, Row]:
    """Return the rows that are named, in that order. ``NAME=LABEL`` also renames one."""
    picked = {}
    for text in requested:
        # A name may hold an equals sign itself, as confidence=0.99 does.
        names = [name for name in rows if text == name or text.startswith(f"{name}=")]
        if not names:
            choices = "; ".join(rows)
            raise ThinkworthError(f"there is no {noun} {text!r}; {option(noun)} can be: {choices}")
        name = max(names, key=len)
        label = text[len(name) + 1 :] or name
        if label in picked:
            raise ThinkworthError(f"{option(noun)} gives two {noun}s the name {label!r}")
        picked[label] = rows[name]
    return picked or dict(rows)
