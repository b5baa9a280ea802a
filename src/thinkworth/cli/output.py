"""Results go to standard output; progress and warnings go to standard error."""

import json
import logging
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from cyclopts import Parameter

if TYPE_CHECKING:
    from thinkworth.api.results import Shown
    from thinkworth.report.tables import Table

Format = Annotated[
    Literal["text", "markdown", "csv", "latex"], Parameter(help="How to print the tables.")
]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON, not a table.")]


class Notices(logging.Handler):
    """One plain line a message, and each message once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from thinkworth.report.text import printable

        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        line = level + printable(" ".join(record.getMessage().split("\n")).strip())
        if line not in self._said:
            if level and len(self._said) < 1000:
                self._said.add(line)
            print(line, file=sys.stderr, flush=True)


def print_result(result: "Shown", json: bool, format: str = "text") -> None:
    from thinkworth.report.text import printable

    if json:
        print_json(result)
    else:
        print_tables(result.tables(), format)
    result.warn()
    if not json and (conclusion := result.conclusion()):  # a document holds only its tables
        print(printable(conclusion), file=sys.stdout if format == "text" else sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value, str_keys=True), indent=2))


def print_tables(tables: "Sequence[Table]", format: str) -> None:
    from thinkworth.report import documents, terminal

    if format == "text":
        for table in tables:
            terminal.print_table(table)
    else:
        print("\n".join(documents.WRITERS[format](table) for table in tables), end="")
