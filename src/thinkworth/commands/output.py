"""Print results on standard output. Progress and warnings go to standard error."""

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Struct

from thinkworth.commands.command import Group, Help
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.command_result import CommandResult, by_kind

if TYPE_CHECKING:
    from thinkworth.report.curve_result import CurveResult
    from thinkworth.report.replay_result import ReplayResult
    from thinkworth.report.summary import Report

log = logging.getLogger(__name__)

OUTPUT = Group("Output")
Json = Annotated[bool, OUTPUT, Help("Print JSON, not a table.")]
Wide = Annotated[bool, OUTPUT, Help("Show every column, row and warning.")]
Format = Annotated[
    Literal["text", "markdown", "csv", "latex"], OUTPUT, Help("How to print the tables.")
]


class PaperOptions(Struct, frozen=True):
    """
    Args:
        paper: Print only methods by benchmarks, with accuracy and tokens for each.
        row: Print this row of that table. Repeat it to pick several, in order. NAME=LABEL also
            renames a row.
        plot: Draw accuracy against tokens in this .pdf, .svg or .png file.
        view: What the plot covers: average (of tasks), pooled (all problems), or a task's name.
            By default it has the weighting of the table.
        line: Draw only this model, mode or curve. Repeat it for several. NAME=LABEL also renames.
    """

    paper: bool = False
    row: tuple[str, ...] = ()
    plot: Path | None = None
    view: str | None = None
    line: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.plot and (self.view or self.line):
            raise ThinkworthError(
                f"{option('view' if self.view else 'line')} needs {option('plot')}"
            )

    def apply(self, result: "Report | ReplayResult | CurveResult") -> None:
        """Make the result show the paper's table, and write its plot, if those are asked for."""
        if self.paper or self.row:
            result.paper_table(self.row)  # This refuses an unknown row before anything is written.
            result.paper_rows = self.row
        if self.plot:
            result.chart(self.view, self.line).save(self.plot)


Paper = Annotated[PaperOptions, Group("For a paper")]


def print_result(
    result: CommandResult, *, json: Json = False, format: Format = "text", wide: Wide = False
) -> None:
    """Print a result. The keyword parameters are flags of every command that uses this."""
    if json and result.paper_rows is not None:
        raise ThinkworthError("--paper and --row go with --format, and not with --json")
    if json:
        print_json(result.to_dict())
        _warn(result, each=wide)
        return
    from thinkworth.report.output import print_tables, wrapped

    print_tables(result.tables(wide=wide or format != "text"), format=format, wide=wide)
    _warn(result, each=wide)
    for conclusion in result.conclusions():
        # A document that is redirected to a file must hold only its tables.
        print(wrapped(conclusion), file=sys.stdout if format == "text" else sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value, str_keys=True), indent=2))


def _warn(result: CommandResult, *, each: bool) -> None:
    """Log each of the warnings, or else the first of each kind."""
    if each:
        result.log_notices()
        return
    for first, *others in by_kind(result.notices):
        more = f" (and {len(others)} more like it; see --wide)" if others else ""
        log.warning("%s%s%s", result.warning_lead, first, more)
