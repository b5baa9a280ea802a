"""The table that ``report`` prints: a row for each model, task and mode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thinkworth.analysis.summary import Result
from thinkworth.records import Mode
from thinkworth.report.table import Column, Table, Unit

_UNCOUNTED = "the replies came without token counts"
_NO_TEXT = "the replies have no text, only their source's verdicts"
_NO_SCORE = "no reply arrived, or the problems have no golds"
_UNEVEN = "the tasks have different numbers of replies"

TRACE_ONLY = (
    "The right answer is only in the thinking, so the reply earns 0. A tool that scores all of "
    "the text would credit it."
)


def results_table(rows: Sequence[Result], title: str, *notes: str, timed: bool) -> Table:
    """``timed`` makes the seconds main columns."""
    return Table.of(title, rows, [*_labels(rows), *_figures(rows, timed)], *notes)


def _labels(rows: Sequence[Result]) -> list[Column]:
    """Return the task, the mode, and whatever else it takes to tell the rows apart."""
    labels = []
    if len({(r.run, r.model) for r in rows}) > len({(r.label, r.step, r.model) for r in rows}):
        labels.append(Column("run"))
    labels.append(Column("label", optional=True))
    if any(row.step is not None for row in rows):
        labels.append(Column("step"))
    if len({row.model for row in rows}) > 1:
        labels.append(Column("model"))
    labels += [Column("task"), Column("mode", help="How the model was asked.")]
    labels += slice_columns(row.by for row in rows)
    if len({row.policy for row in rows if row.policy}) > 1:
        labels.append(Column("policy", help="Which part of a reply is scored."))
    return labels


def slice_columns(slices: Iterable[Mapping[str, str | None] | None]) -> list[Column]:
    """Return the label for what ``--by`` sliced by, given each row's ``by``."""

    def label(row: Any) -> str:
        return next(iter(row.by.values())) or "(none)" if row.by else "(all)"

    names = dict.fromkeys(name for by in slices for name in by or ())
    return [Column(f"by {name}", source=label) for name in names]


def _figures(rows: Sequence[Result], timed: bool) -> list[Column]:
    has_trace_only = any(row.trace_only for row in rows)
    columns = [
        Column("problems", Unit.COUNT, help="Problems that have at least one reply."),
        Column("accuracy", Unit.PERCENT, why_empty=_NO_SCORE,
               help="The mean, over problems, of the score of their replies."),
        Column("95% interval", Unit.PERCENT, "ci95", interval=True, why_empty=_NO_SCORE,
               help="How far the accuracy could move on other problems of the same kind."),
        Column("possible range", Unit.PERCENT, "accuracy_bounds", interval=True, optional=True,
               help="The accuracy if all missing replies were wrong, and if all were right.",
               why_empty="no reply is missing", footnote=True),
        Column("tokens", Unit.COUNT, "mean_tokens", why_empty=_UNCOUNTED,
               help="The generated tokens of a reply, on average."),
    ]  # fmt: skip
    if any(row.mean_thinking_tokens for row in rows):
        columns += _PARTS_OF_A_REPLY
    if any(row.thought_share is not None and row.mode not in tuple(Mode) for row in rows):
        columns.append(_THOUGHT)
    columns += [
        Column("cut", Unit.PERCENT, "truncated", help="Replies that the token cap ended.",
               why_empty="the replies do not record why they ended"),
        Column("looped", Unit.PERCENT, optional=True, why_empty=_NO_TEXT,
               help="Replies whose trace fell into repeating itself."),
        Column("unfinished", Unit.PERCENT, detail=True, why_empty=_NO_TEXT,
               help="Replies that ended while the model was still thinking. They earn 0."),
        Column("no answer", Unit.PERCENT, "no_answer", detail=True, why_empty=_NO_TEXT,
               help="Replies whose scored text states no answer. They earn 0."),
        Column("trace only", Unit.PERCENT, "trace_only", detail=not has_trace_only, footnote=True,
               help=TRACE_ONLY, why_empty=f"{_NO_TEXT}, or the problems have no golds"),
        Column("judged", Unit.PERCENT, optional=True, footnote=True,
               help="Replies whose verdict is the judge's, and not that of the rules.",
               why_empty="the rules gave every verdict"),
        Column("missing", Unit.COUNT, detail=not any(row.missing for row in rows),
               help="Replies that were asked for and never arrived. They count in no rate."),
    ]  # fmt: skip
    if any((row.k or 1) > 1 for row in rows):
        columns += _SEVERAL_SAMPLES
    columns += [
        Column(name, Unit.SECONDS, source, optional=True, detail=not timed, help=help,
               why_empty="the row is an average, or its replies were not timed whole")
        for name, source, help in [
            ("median s", "median_seconds", "Half of the replies took fewer seconds than this."),
            ("p95 s", "p95_seconds", "95% of the replies took fewer seconds than this."),
        ]
    ]  # fmt: skip
    return [*columns, *_LENGTHS, *_COSTS]


# fmt: off
_PARTS_OF_A_REPLY = [
    Column(name, Unit.COUNT, f"mean_{name}_tokens", detail=True, help=help,
           why_empty="the trace's tokens were not counted apart")
    for name, help in [
        ("thinking", "The tokens of the trace, on average."),
        ("answer", "The tokens after the trace, on average."),
    ]
]
_THOUGHT = Column("thought", Unit.PERCENT, "thought_share", detail=True,
                  help="The share of problems on which the model thought.",
                  why_empty="the replies do not show whether the model thought")
_SEVERAL_SAMPLES = [
    Column("k", Unit.COUNT, help="Replies for each problem.", why_empty=_UNEVEN),
    Column("pass@k", Unit.PERCENT, "pass_at_k", why_empty=f"{_UNEVEN}, or no golds",
           help="The share of problems that at least one of the k replies gets right."),
    Column("maj@k", Unit.PERCENT, "maj_at_k", detail=True, why_empty=f"{_UNEVEN}, or {_NO_TEXT}",
           help="The accuracy of a majority vote among the k replies."),
]
_LENGTHS = [
    Column(name, Unit.COUNT, source, optional=True, detail=True, help=help,
           why_empty="the row is an average, or those tokens were not counted")
    for name, source, help in [
        ("median tokens", "median_tokens", "Half of the replies are shorter than this."),
        ("p95", "p95_tokens", "95% of the replies have fewer tokens than this."),
        ("if right", "mean_tokens_correct", "The mean tokens of the replies that are right."),
        ("if wrong", "mean_tokens_wrong", "The mean tokens of the other replies."),
        ("prompt tokens", "mean_prompt_tokens", "The tokens of a prompt, on average."),
        ("cached", "mean_cached_tokens", "The prompt tokens that the server's cache held."),
    ]
]
_COSTS = [
    Column("cost a problem", Unit.MONEY, "cost_per_problem", optional=True, why_empty=_UNCOUNTED,
           help="The cost of asking once, at the price that was given."),
    Column("a right answer", Unit.MONEY, "cost_per_correct", optional=True,
           help="The cost of a problem, divided by the accuracy.",
           why_empty=f"{_UNCOUNTED}, or none is right"),
]
# fmt: on
