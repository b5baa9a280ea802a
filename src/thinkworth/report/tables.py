"""Results laid out as cells of text, for the terminal, Markdown, LaTeX and HTML to share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from thinkworth.analysis.summary import Row
from thinkworth.report.results import Report


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many of the first columns hold words, not figures."""


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate * 100:.1f}"


def whole(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def interval(ends: Sequence[float] | None, show: Callable[[float], str] = percent) -> str:
    return "-" if ends is None else f"{show(ends[0])} to {show(ends[1])}"


def results_table(report: Report) -> Table:
    """Columns that would say nothing are left out."""
    rows = report.rows + [row for row in report.average if len(row.tasks or ()) > 1]
    models = {row.model for row in rows}
    columns: dict[str, Callable[[Row], str]] = {}
    if len({(row.run, row.model) for row in rows}) > len(models):
        columns["run"] = lambda row: row.run or ""
    if len(models) > 1:
        columns["model"] = lambda row: row.model
    columns |= {"task": lambda row: row.task, "mode": lambda row: row.mode}
    labels = len(columns)

    columns["problems"] = lambda row: whole(row.problems)
    columns["accuracy"] = lambda row: percent(row.accuracy)
    columns["95% interval"] = lambda row: interval(row.ci95)
    columns["tokens"] = lambda row: whole(row.mean_tokens)
    if any(row.mean_thinking_tokens for row in rows):
        columns["thinking"] = lambda row: whole(row.mean_thinking_tokens)
        columns["answer"] = lambda row: whole(row.mean_answer_tokens)
    if any(row.thought_share is not None for row in rows):
        columns["thought"] = lambda row: percent(row.thought_share)
    columns["cut"] = lambda row: percent(row.truncated)
    columns["unfinished"] = lambda row: percent(row.unfinished)
    columns["no answer"] = lambda row: percent(row.no_answer)
    columns["trace only"] = lambda row: percent(row.trace_only)
    columns["missing"] = lambda row: whole(row.missing)
    if any((row.k or 1) > 1 for row in rows):
        columns["k"] = lambda row: whole(row.k)
        columns["pass@k"] = lambda row: percent(row.pass_at_k)
        columns["maj@k"] = lambda row: percent(row.maj_at_k)

    policies = " and ".join(sorted({row.policy for row in report.rows if row.policy}))
    model = f"{min(models)}: " if len(models) == 1 else ""
    title = f"{model}rates in %, scored by the policy {policies}"
    return Table(title, list(columns), [[c(row) for c in columns.values()] for row in rows], labels)
