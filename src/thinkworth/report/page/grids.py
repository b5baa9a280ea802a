"""Tables for the page: each column has its meaning, and each gap its reason."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from thinkworth.report import tables
from thinkworth.report.page.glossary import TERMS
from thinkworth.report.page.study import Study
from thinkworth.report.strategies import strategy_tables
from thinkworth.report.tables import Table
from thinkworth.report.text import printable

_MEANINGS = TERMS | {
    "mode": "How the model was asked: long thinks first, and short does not.",
    "policy": "Which part of a reply is scored; see How it was scored.",
    "problems": "Problems that have at least one reply.",
    "accuracy": "The mean, over problems, of the share of replies that are right.",
    "possible range": "The accuracy if all missing replies were wrong, and if all were right.",
    "tokens": "Generated tokens for a problem, on average.",
    "thinking": "The tokens of the trace, on average.",
    "answer": "The tokens after the trace, on average.",
    "thought": "The share of problems on which the model thought.",
    "missing": TERMS["missing samples"],
    "k": "Replies for each problem.",
    "pass@k": "The share of problems that at least one of the k replies gets right.",
    "maj@k": "The accuracy of a majority vote among the k replies.",
    "median tokens": "Half of the replies are shorter than this.",
    "p95": "95% of the replies have fewer tokens than this.",
    "if right": "The mean tokens of the replies that are right.",
    "if wrong": "The mean tokens of the replies that earn 0.",
    "cost a problem": "The cost of asking once, at the price that was given.",
    "a right answer": "The cost of a problem, divided by the accuracy.",
    "average": "The mean over tasks, each weighed equally.",
    "router": "What decides whether a problem thinks.",
    "loss": "The baseline's accuracy minus this one, in points. Below 0 is a gain.",
    "loss interval": "The 95% interval of the loss, paired problem by problem.",
    "saved": "The share of the baseline's tokens that is saved.",
    "saved interval": "The 95% interval of the saving.",
    "thinking saved": "The part of the saving that comes from shorter traces.",
    "write-up skipped": "The part of the saving that comes from writing no solution afterwards.",
    "probes": "What the trial answers cost, as a share of the baseline's tokens.",
}

_UNCOUNTED = "the replies came without token counts"
_NO_TEXT = "the replies have no text, only their source's verdicts"
RESULT_GAPS = {
    **dict.fromkeys(("tokens", "median tokens", "p95"), _UNCOUNTED),
    **dict.fromkeys(("cost a problem", "a right answer"), f"{_UNCOUNTED}, or none is right"),
    **dict.fromkeys(("thinking", "answer"), "the trace's tokens were not counted apart"),
    "cut": "the replies do not record why they ended",
    "thought": "the replies do not show whether the model thought",
    **dict.fromkeys(("unfinished", "no answer", "trace only"), _NO_TEXT),
    **dict.fromkeys(("k", "pass@k"), "the tasks have different numbers of replies"),
    "maj@k": f"the tasks have different numbers of replies, or {_NO_TEXT}",
    **dict.fromkeys(("if right", "if wrong"), "a task has no such reply with a token count"),
    "possible range": "no reply is missing",
    **dict.fromkeys(("accuracy", "95% interval"), "no reply arrived"),
}
_AREA_GAP = "long mode costs no more than short, or there are too few problems"
_STUDY_GAPS = {
    **dict.fromkeys(("AUC-AC", "nAUC-AC", "95% interval"), _AREA_GAP),
    **dict.fromkeys(("loss interval", "saved interval"), "there are too few problems"),
    **dict.fromkeys(("thinking saved", "write-up skipped"), RESULT_GAPS["thinking"]),
}


class Column(NamedTuple):
    name: str
    meaning: str | None


class Grid(NamedTuple):
    title: str
    columns: list[Column]
    rows: list[list[str]]
    labels: int
    gaps: list[str]
    """Why cells are empty."""


def grid(table: Table, reasons: Mapping[str, str], otherwise: str) -> Grid:
    lacking: dict[tuple[str, str], list[str]] = {}
    for at, name in list(enumerate(table.header))[table.labels :]:
        if empty := [row for row in table.rows if row[at] == "-"]:
            extent = "empty" if len(empty) == len(table.rows) else "partly empty"
            why = reasons.get(name, otherwise)
            if name in ("median tokens", "p95") and all("average" in row for row in empty):
                why = "an average of tasks has none"
            lacking.setdefault((extent, why), []).append(f"“{printable(name)}”")
    gaps = [
        f"{_listed(names)} {'are' if names[1:] else 'is'} {extent}: {why}."
        for (extent, why), names in lacking.items()
    ]
    columns = [Column(printable(name), _MEANINGS.get(name)) for name in table.header]
    rows = [[*map(printable, row)] for row in table.rows]
    return Grid(printable(table.title), columns, rows, table.labels, gaps)


def study_grids(study: Study) -> Iterator[Grid]:
    shown = []
    if study.replayed:
        shown += strategy_tables(study.replayed.rows, study.replayed.against, by_task=False)
    if study.evaluation:
        shown += tables.evaluation_tables(study.evaluation)
    for table in shown:
        name, model = study.subject.name, study.subject.model
        title = (
            name + table.title.removeprefix(model)
            if table.title.startswith(model)
            else f"{name}: {table.title[0].lower()}{table.title[1:]}"
        )
        rows = [[study.in_plain_words(row[0]), *row[1:]] for row in table.rows]
        yield grid(
            table._replace(title=title, rows=rows), _STUDY_GAPS, "the run lacks the replies for it"
        )


def _listed(names: list[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last
