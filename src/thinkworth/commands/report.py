"""``thinkworth report``, which is ``thinkworth.summarize`` in Python."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from thinkworth.commands.arguments import PriceOption, ScorerOption, Thinking
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import OUTPUT, Format, Json, Paper, PaperOptions, Wide, print_result
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.samples import SampleFilter, select_samples
from thinkworth.report.summary import Report, build_report
from thinkworth.runs.folder import Run
from thinkworth.scorers.load import GivenScorer

if TYPE_CHECKING:
    from thinkworth.commands.learning_report import LearningReport

log = logging.getLogger(__name__)


def print_report(
    result: "Report | LearningReport",
    *,
    json: Json = False,
    format: Format = "text",
    wide: Wide = False,
) -> int:
    print_result(result, json=json, format=format, wide=wide)
    return 1 if isinstance(result, Report) and not result.complete else 0


def report_of_run(folder: Path, *, complete: bool, scorer: GivenScorer | None = None) -> Report:
    """Return the report with which ``run`` and ``score`` end."""
    result = build_report([Run(folder, scorer=scorer)])
    result.complete = complete
    return result


@command(print_report)
def report(
    *runs: Path,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    price: PriceOption | None = None,
    by: str | None = None,
    html: Annotated[Path | None, OUTPUT] = None,
    switcher: Annotated[tuple[Path, ...], OUTPUT] = (),
    export: Annotated[Path | None, OUTPUT] = None,
    paper: Paper,
    filters: Annotated[SampleFilter, Group("Samples for --html and --export")],
) -> "Report | LearningReport":
    """Show the results of runs side by side, in the order of their steps. No model is called.

    Args:
        runs: Run folders, or one folder of `serve --learn`.
        price: IN,OUT[,CACHED] for a million prompt, generated and cached prompt tokens. It adds
            what a problem and a right answer cost.
        by: Slice each row by this column of its problems, such as level or subject.
        html: Also write one self-contained page, with charts and every problem's replies.
        switcher: Draw this switcher on the page. By default, a cross-validated one is drawn.
        export: Also write a row for each sample, to a .csv, .jsonl or .parquet file.
    """
    # `run` and `score` import this module too, and need none of these.
    from thinkworth.commands.learning_report import learning_report
    from thinkworth.proxy.learn_folder import is_learn_folder
    from thinkworth.report.export import export as export_samples

    if not runs:
        raise ThinkworthError("name a run folder")
    if learning := next(filter(is_learn_folder, runs), None):
        asks_more = [thinking, scorer, price, by, html, switcher, export, filters.flags, runs[1:]]
        if any(asks_more) or paper != PaperOptions():
            raise ThinkworthError(
                f"{learning} is a folder of `serve --learn`, which holds counts and no replies: "
                "report it alone, with no options but those for the format"
            )
        return learning_report(learning)
    if switcher and not html:
        raise ThinkworthError(
            f"{option('switcher')} needs {option('html')}; `thinkworth curve` prints its table"
        )
    if filters.flags and not (html or export):
        raise ThinkworthError(
            f"{filters.flags} picks samples, so it needs {option('html')} or {option('export')}"
        )
    if (paper.paper or paper.row) and (by or price):
        raise ThinkworthError(f"{option('paper')} takes no {option('by')} or {option('price')}")

    result = build_report([Run(path, thinking, scorer) for path in runs], price, by)
    if filters.flags:
        matching = sum(1 for _ in select_samples(result.runs, filters))
        level = logging.INFO if matching else logging.WARNING
        log.log(level, "%d samples match %s; the table covers all", matching, filters.flags)
    paper.apply(result)
    if export:
        export_samples(select_samples(result.runs, filters), export)
    if html:
        result.write_page(html, switcher, filters)
    return result
