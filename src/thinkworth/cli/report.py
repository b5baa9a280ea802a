import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from thinkworth.cli.output import Format, Json, print_json, print_tables
from thinkworth.options import Thinking, parse_price
from thinkworth.records import ThinkworthError
from thinkworth.report.sample_filter import SampleFilter

log = logging.getLogger(__name__)


def report(
    *runs: Path,
    thinking: Thinking | None = None,
    json: Json = False,
    format: Format = "text",
    paper: bool = False,
    html: Path | None = None,
    switcher: tuple[Path, ...] = (),
    export: Path | None = None,
    price: str | None = None,
    by: str | None = None,
    wanted: Annotated[
        SampleFilter, Parameter(name="*", group="Samples for --html and --export")
    ] = SampleFilter(),
) -> None:
    """Show the results of runs side by side, in the order of their steps. No model is called.

    Args:
        runs: Run folders.
        thinking: Score by this policy, not by each run's own.
        paper: Print methods by benchmarks, with accuracy and tokens in each cell.
        html: Also write one self-contained page, with charts and every problem's replies.
        switcher: Draw this switcher on the page; by default, a cross-validated one is drawn.
        export: Also write a row for each sample, to a .csv, .jsonl or .parquet file.
        price: IN,OUT for a million prompt and generated tokens; adds what a problem and a right
            answer cost.
        by: Slice each row by this column of its problems, such as level or subject.
    """
    from thinkworth.analysis.summary import Price
    from thinkworth.report import results, tables
    from thinkworth.report.notices import logged_warnings
    from thinkworth.report.paper import paper_table
    from thinkworth.report.samples import pick
    from thinkworth.report.subjects import in_order, subjects_of
    from thinkworth.report.text import printable
    from thinkworth.runs.folder import Run

    if not runs:
        raise ThinkworthError("name a run folder")
    if switcher and not html:
        raise ThinkworthError("--switcher needs --html; `thinkworth curve` prints its table")
    if wanted.flags and not (html or export):
        raise ThinkworthError(f"{wanted.flags} picks samples, so it needs --html or --export")
    if paper and (json or by or price):
        raise ThinkworthError("--paper goes with --format, and not with --json, --by or --price")
    with logged_warnings() as logged:
        opened = in_order([Run(path, thinking) for path in runs])
        summary = results.build(opened, None if price is None else Price(*parse_price(price)), by)
    if wanted.flags:
        matching = sum(1 for _ in pick(opened, wanted))
        level = logging.INFO if matching else logging.WARNING
        log.log(level, "%d samples match %s; the table covers all", matching, wanted.flags)
    if export:
        from thinkworth.report.export import export as write_rows

        write_rows(pick(opened, wanted), export)
    if html:
        from thinkworth.report.page.document import render

        html.write_bytes(render(opened, summary, switcher, wanted, logged))
    if json:
        print_json(summary)
    else:
        table = (
            paper_table(subjects_of(opened), summary) if paper else tables.results_table(summary)
        )
        print_tables([table], format)
        for ranking in summary.checkpoints:
            (print if format == "text" else log.info)(
                printable(" ".join(tables.best_checkpoint(ranking)))
            )
    for warning in summary.warnings:
        log.warning("%s", warning)
