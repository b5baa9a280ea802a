"""Print tables and samples to a terminal."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table as RichTable
from rich.text import Text

from thinkworth.report.tables import Table
from thinkworth.report.text import printable


def print_table(table: Table) -> None:
    """A table that is too wide for the terminal goes on below; no figure is ever cut short."""
    console = Console()
    room = console.width if sys.stdout.isatty() else 10_000
    console.width = 10_000
    labels, figures = list(range(table.labels)), list(range(table.labels, len(table.header)))
    if table.title:
        console.print(Text(printable(table.title), "bold"))
    while True:
        count = len(figures)
        while count > 1 and _width(console, _part(table, labels + figures[:count])) > room:
            count -= 1
        console.print(_part(table, labels + figures[:count]))
        console.print()
        if not (figures := figures[count:]):
            return


def _part(table: Table, columns: Iterable[int]) -> RichTable:
    part = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = list(columns)
    for at in columns:
        part.add_column(
            Text(printable(table.header[at])), justify="left" if at < table.labels else "right"
        )
    for row in table.rows:
        part.add_row(*(Text(printable(row[at])) for at in columns))
    return part


def _width(console: Console, part: RichTable) -> int:
    return Measurement.get(console, console.options, part).maximum
