"""``thinkworth report``, which is ``thinkworth.summarize`` in Python."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from thinkworth.commands.arguments import PriceOption, Thinking
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import OUTPUT, Format, Json, Wide, print_result
from thinkworth.commands.results import Shown, flattened
from thinkworth.records import ThinkworthError, option
from thinkworth.report import results
from thinkworth.report.notices import logged_warnings
from thinkworth.report.paper import paper_table
from thinkworth.report.results import Report
from thinkworth.report.sample_filter import SampleFilter
from thinkworth.report.samples import pick
from thinkworth.report.subjects import in_order, subjects_of
from thinkworth.report.tables import Table, best_checkpoint, results_table
from thinkworth.runs.folder import Run

log = logging.getLogger(__name__)


class ReportResult(Report, Shown, dict=True):
    # These two have no annotation, which keeps them out of the JSON.
    paper = None  # type: Table | None
    complete = True
    """False if the ``run`` or ``score`` that returned this report could not do all of its work."""

    def tables(self) -> list[Table]:
        return [self.paper or results_table(self)]

    def conclusion(self) -> str | None:
        return "\n".join(" ".join(best_checkpoint(one)) for one in self.checkpoints) or None

    def cautions(self) -> Sequence[str]:
        return self.warnings

    def frame_rows(self) -> Sequence[Struct]:
        return self.slices or self.rows

    def metrics(self) -> dict[str, float]:
        """Every figure, as ``task/mode/name``. Several runs or models put their names first."""
        self.warn()
        rows = [*self.rows, *self.average]
        metrics: dict[str, float] = {}
        differing = [key for key in ("run", "model") if len({getattr(r, key) for r in rows}) > 1]
        seen: Counter[str] = Counter()
        for row in rows:
            parts = [*(getattr(row, key) for key in differing), row.task, row.mode]
            # MLflow takes no other signs in a name.
            path = re.sub(r"[^\w./ -]", "_", "/".join(parts))
            seen[path] += 1
            if seen[path] > 1:
                path += f"_{seen[path]}"
            figures = ((n, v) for n, v in flattened(row) if isinstance(v, int | float))
            metrics |= {f"{path}/{name}": value for name, value in figures if name != "step"}
        return metrics


def print_report(
    result: ReportResult, *, json: Json = False, format: Format = "text", wide: Wide = False
) -> int:
    if json and result.paper:
        raise ThinkworthError("--paper goes with --format, and not with --json")
    print_result(result, json=json, format=format, wide=wide)
    return 0 if result.complete else 1


def report_of_run(folder: Path, *, complete: bool) -> ReportResult:
    """Return the report with which ``run`` and ``score`` end."""
    result = ReportResult.of(results.build([Run(folder)]))
    result.complete = complete
    return result


@command(print_report)
def report(
    *runs: Path,
    thinking: Thinking | None = None,
    price: PriceOption | None = None,
    by: str | None = None,
    paper: Annotated[bool, OUTPUT] = False,
    html: Annotated[Path | None, OUTPUT] = None,
    switcher: Annotated[tuple[Path, ...], OUTPUT] = (),
    export: Annotated[Path | None, OUTPUT] = None,
    wanted: Annotated[SampleFilter, Group("Samples for --html and --export")],
) -> ReportResult:
    """Show the results of runs side by side, in the order of their steps. No model is called.

    Args:
        runs: Run folders.
        thinking: Score by this policy, not by each run's own.
        price: IN,OUT[,CACHED] for a million prompt, generated and cached prompt tokens. It adds
            what a problem and a right answer cost.
        by: Slice each row by this column of its problems, such as level or subject.
        paper: Print methods by benchmarks, with accuracy and tokens in each cell.
        html: Also write one self-contained page, with charts and every problem's replies.
        switcher: Draw this switcher on the page; by default, a cross-validated one is drawn.
        export: Also write a row for each sample, to a .csv, .jsonl or .parquet file.
    """
    if not runs:
        raise ThinkworthError("name a run folder")
    if switcher and not html:
        raise ThinkworthError(
            f"{option('switcher')} needs {option('html')}; `thinkworth curve` prints its table"
        )
    if wanted.flags and not (html or export):
        raise ThinkworthError(
            f"{wanted.flags} picks samples, so it needs {option('html')} or {option('export')}"
        )
    if paper and (by or price):
        raise ThinkworthError(f"{option('paper')} takes no {option('by')} or {option('price')}")
    with logged_warnings() as logged:
        opened = in_order([Run(path, thinking) for path in runs])
        result = ReportResult.of(results.build(opened, price, by))
    if wanted.flags:
        matching = sum(1 for _ in pick(opened, wanted))
        level = logging.INFO if matching else logging.WARNING
        log.log(level, "%d samples match %s; the table covers all", matching, wanted.flags)
    if export:
        from thinkworth.report.export import export as write_rows

        write_rows(pick(opened, wanted), export)
    if html:
        from thinkworth.report.page.document import render

        html.write_bytes(render(opened, result, switcher, wanted, logged))
    if paper:
        result.paper = paper_table(subjects_of(opened), result)
    return result
