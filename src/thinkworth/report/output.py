"""Print tables, laid out for a terminal or in the format of a document."""

import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from thinkworth.report.table import Table, Unit
from thinkworth.report.text import one_line, printable
from thinkworth.report.writers import WRITERS

MAX_WIDTH = 100
_UNLIMITED = 10_000
_GAP = "  "


def print_tables(tables: Sequence[Table], *, format: str = "text", wide: bool = False) -> None:
    if format != "text":
        print("\n".join(WRITERS[format](table) for table in tables), end="")
        return
    room = _room(_UNLIMITED if wide else MAX_WIDTH)
    shown = [table if wide else _main_columns(table, room) for table in tables]
    console = Console(soft_wrap=True)
    for table in shown:
        if table.title:
            console.print(Text(wrapped(table.title), "bold"))
        console.print(Text("\n").join(_lines(table, room)))
    notes = [note for table in shown for note in table.notes]
    notes += [f"{c.name}: {c.help}" for table in shown for c in table.columns if c.footnote]
    if shown != [*tables]:
        notes.append("--wide shows more.")
    for note in dict.fromkeys(notes):
        console.print(Text(wrapped(note), "dim"))


def wrapped(text: str) -> str:
    width = _room(MAX_WIDTH)
    return textwrap.fill(printable(text), width, break_on_hyphens=False, break_long_words=False)


def _room(limit: int) -> int:
    return min(limit, shutil.get_terminal_size().columns) if sys.stdout.isatty() else limit


def _main_columns(table: Table, room: int) -> Table:
    """Drop the details, and then as few of the expendable columns as it takes to fit."""
    table = table.without_details()
    # A first label that rows share can become a heading over them, which frees its width.
    has_sections = table.label_count > 1 and len({row[0] for row in table.rows}) < len(table.rows)
    for expendable in [column for column in table.columns if column.expendable]:
        widths = _widths(table)
        if _width(widths) - (widths[0] if has_sections else 0) <= room:
            break
        table = table.select([at for at, one in enumerate(table.columns) if one != expendable])
    return table


def _lines(table: Table, room: int) -> Iterator[Text]:
    """Lay a table out within ``room`` characters, without ever cutting a name or a figure short.

    If it is too wide, its first label becomes a heading over the rows that share it. If that is
    not enough, the table goes on below with its labels again.
    """
    widths, best, cells = _widths(table), table.best_cells(), table.cells()
    labels = [*range(table.label_count)]
    sections: dict[str, list[int]] = defaultdict(list)
    has_sections = _width(widths) > room and 1 < len(labels) < len(widths)
    for number, row in enumerate(cells):
        sections[one_line(row[0]) if has_sections else ""].append(number)
    if has_sections:
        widths[0] = 0  # The emptied column indents the rows under their heading.

    def line(texts: Mapping[int, str], number: int | None = None) -> Text:
        padded = []
        for at, text in texts.items():
            cell = Text(one_line(text), "bold" if (number, at) in best else "")
            cell.align("left" if table.columns[at].unit is Unit.TEXT else "right", widths[at])
            padded.append(cell)
        joined = Text(_GAP).join(padded)
        joined.rstrip()
        return joined

    for part in _parts(table, widths, room):
        yield from _group_headings(table.select(part), [widths[at] for at in part])
        yield line({at: table.columns[at].name for at in part})
        yield Text("─" * _width(widths[at] for at in part))
        for heading, numbers in sections.items():
            if heading:
                yield Text(heading)
            yield from (line({at: cells[n][at] for at in part}, n) for n in numbers)
        yield Text()


def _widths(table: Table) -> list[int]:
    rows = [[column.name for column in table.columns], *table.cells()]
    widths = [max(cell_len(one_line(text)) for text in cells) for cells in zip(*rows, strict=True)]
    first = 0
    for group, span in table.groups:  # A group's first column grows to make room for its heading.
        widths[first] += max(0, cell_len(one_line(group)) - _width(widths[first : first + span]))
        first += span
    return widths


def _width(widths: Iterable[int]) -> int:
    return sum(width + len(_GAP) for width in widths) - len(_GAP)


def _parts(table: Table, widths: list[int], room: int) -> Iterator[list[int]]:
    """Yield the columns of each part of a table. A group's columns stay together."""
    labels = [*range(table.label_count)]
    figures = range(len(labels), len(widths))
    part: list[int] = []
    for _, positions in groupby(figures, key=lambda at: table.columns[at].group or at):
        together = [*positions]
        if part and _width(widths[at] for at in (*labels, *part, *together)) > room:
            yield labels + part
            part = []
        part += together
    yield labels + part


def _group_headings(table: Table, widths: list[int]) -> Iterator[Text]:
    headings, first = [], 0
    for group, span in table.groups:
        headings.append(Text(one_line(group)))
        headings[-1].align("right", _width(widths[first : first + span]))
        first += span
    if headings:
        line = Text(_GAP).join(headings)
        line.rstrip()
        yield line
