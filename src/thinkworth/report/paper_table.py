"""Methods by benchmarks, with accuracy and tokens for each, as papers print them."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from thinkworth.records import ThinkworthError, option
from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.report.views import AVERAGE, POOLED
from thinkworth.tasks.catalogue import title

Row = TypeVar("Row")


class Cell(NamedTuple):
    accuracy: float | None = None
    tokens: float | None = None


def paper_table(
    methods: Mapping[str, Mapping[str, Cell]], bounds: Collection[str] = (), caption: str = ""
) -> Table:
    """``methods`` has each method's cells by task. ``bounds`` are never marked as the best."""
    tasks = dict.fromkeys(task for cells in methods.values() for task in cells)
    ordered = sorted(tasks, key=lambda task: task in (AVERAGE, POOLED))
    has_tokens = any(c.tokens is not None for cells in methods.values() for c in cells.values())
    columns = [Column("Method", csv_name="method")]
    rows: list[list[Value]] = [[name] for name in methods]
    for task in ordered:
        columns += _columns_of(task)[: 2 if has_tokens else 1]
        for row, cells in zip(rows, methods.values(), strict=True):
            row += cells.get(task, Cell())[: 2 if has_tokens else 1]
    caption = caption or ("Accuracy in % and mean tokens" if has_tokens else "Accuracy in %")
    unranked = [number for number, name in enumerate(methods) if name in bounds]
    return Table(caption, columns, rows, unranked=unranked)


def with_average(cells: Mapping[str, Cell], tasks: Sequence[str]) -> dict[str, Cell]:
    """Add the average of the tasks. It is unknown if one is absent, so that all can be compared."""
    if len(tasks) < 2:
        return dict(cells)
    accuracies, tokens = zip(*(cells.get(task, Cell()) for task in tasks), strict=True)
    average = Cell(*(None if None in each else fmean(each) for each in (accuracies, tokens)))
    return {**cells, AVERAGE: average}


def pick_rows(rows: Mapping[str, Row], wanted: Sequence[str], noun: str = "row") -> dict[str, Row]:
    """Return the rows that are named, in that order. ``NAME=LABEL`` also renames one."""
    picked = {}
    for text in wanted:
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


def _columns_of(task: str) -> list[Column]:
    is_whole = task in (AVERAGE, POOLED)
    group = task.capitalize() if is_whole else title(task)
    why = "a method lacks a benchmark, or its golds or token counts"
    return [
        Column("Acc.", Unit.PERCENT, help="Accuracy, in %.", why_empty=why, group=group,
               best="highest", csv_name=f"{task} accuracy"),
        Column("Tok.", Unit.COUNT, help="Mean tokens.", why_empty=why, group=group,
               best="lowest", csv_name=f"{task} tokens"),
    ]  # fmt: skip
