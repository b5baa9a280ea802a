"""Print a command's result. Tables go to standard output, and warnings to standard error."""

import json as json_module
import logging
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from thinkworth.records import Notice
from thinkworth.report.command_result import CommandResult
from thinkworth.report.table import Table, Unit
from thinkworth.report.text import one_line, printable
from thinkworth.report.writers import WRITERS

log = logging.getLogger(__name__)

MAX_WIDTH = 100
_UNLIMITED = 10_000


def print_result(
    result: CommandResult, *, json: bool = False, format: str = "text", wide: bool = False
) -> None:
    if json:
        print(json_module.dumps(result.to_dict(), indent=2))
    else:
        print_tables(result.tables(wide=wide or format != "text"), format=format, wide=wide)
    for line in map(str, result.notices) if wide else one_line_per_kind(result.notices):
        log.warning("%s", line)
    if not json:
        for conclusion in result.conclusions():  # a document holds only its tables
            print(_wrapped(conclusion), file=sys.stdout if format == "text" else sys.stderr)


def print_tables(tables: Sequence[Table], *, format: str = "text", wide: bool = False) -> None:
    if format != "text":
        print("\n".join(WRITERS[format](table) for table in tables), end="")
        return
    shown = [table if wide else table.without_details() for table in tables]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED
    console = Console(width=_UNLIMITED)
    for table in shown:
        if table.title:
            console.print(Text(_wrapped(table.title), "bold"))
        for part in _parts_that_fit(table, console, room if wide else min(room, MAX_WIDTH)):
            console.print(part)
            console.print()
    notes = [note for table in shown for note in table.notes]
    notes += [f"{c.name}: {c.help}" for table in shown for c in table.columns if c.footnote]
    if shown != [*tables]:
        notes.append("--wide shows more.")
    for note in dict.fromkeys(notes):
        console.print(Text(_wrapped(note), "dim"))


def one_line_per_kind(notices: Sequence[Notice]) -> Iterator[str]:
    by_code = defaultdict(list)
    for notice in dict.fromkeys(notices):
        by_code[notice.code].append(notice)
    for first, *others in by_code.values():
        yield f"{first} (and {len(others)} more like it; see --wide)" if others else str(first)


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), MAX_WIDTH, break_on_hyphens=False, break_long_words=False)


def _parts_that_fit(table: Table, console: Console, room: int) -> Iterator[RichTable]:
    """A table that is too wide goes on below with its labels again, so no figure is cut short."""
    labels = [*range(table.label_count)]
    part: list[int] = []
    for at in range(table.label_count, len(table.columns)):
        wider = _rich_table(table.select([*labels, *part, at]))
        if part and console.measure(wider).maximum > room:
            yield _rich_table(table.select([*labels, *part]))
            part = []
        part.append(at)
    yield _rich_table(table.select([*labels, *part]))


def _rich_table(table: Table) -> RichTable:
    rich = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    previous_group = ""
    for column in table.columns:
        heading = one_line(column.name)
        if column.group and column.group != previous_group:
            heading = f"{one_line(column.group)}\n{heading}"
        rich.add_column(Text(heading), justify="left" if column.unit is Unit.TEXT else "right")
        previous_group = column.group
    best = table.best_cells()
    for number, row in enumerate(table.cells()):
        styles = ("bold" if (number, at) in best else "" for at in range(len(row)))
        rich.add_row(*map(Text, map(one_line, row), styles))
    return rich
