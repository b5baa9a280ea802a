"""Print results on standard output. Progress and warnings go to standard error."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from thinkworth.commands.command import Group, Help
from thinkworth.commands.results import Shown
from thinkworth.report import documents, output, terminal
from thinkworth.report.command_result import CommandResult
from thinkworth.report.tables import Table
from thinkworth.report.text import printable

OUTPUT = Group("Output")
Json = Annotated[bool, OUTPUT, Help("Print JSON, not a table.")]
Wide = Annotated[bool, OUTPUT, Help("Show every column, row and warning.")]
Format = Annotated[
    Literal["text", "markdown", "csv", "latex"], OUTPUT, Help("How to print the tables.")
]


def print_result(
    result: Shown | CommandResult,
    *,
    json: Json = False,
    format: Format = "text",
    wide: Wide = False,
) -> None:
    if isinstance(result, CommandResult):
        output.print_result(result, json=json, format=format, wide=wide)
        return
    if json:
        print_json(result)
    else:
        print_tables(result.tables(), format)
    result.warn()
    if not json and (conclusion := result.conclusion()):
        # A document that is redirected to a file must hold only its tables.
        print(printable(conclusion), file=sys.stdout if format == "text" else sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value, str_keys=True), indent=2))


def print_tables(tables: Sequence[Table], format: str) -> None:
    if format == "text":
        for table in tables:
            terminal.print_table(table)
    else:
        print("\n".join(documents.WRITERS[format](table) for table in tables), end="")
