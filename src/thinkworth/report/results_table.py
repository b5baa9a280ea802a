"""The table that ``report`` prints: a row for each model, task and mode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thinkworth.analysis.summary import Result
from thinkworth.report.table import Column, Table, Unit


def results_table(rows: Sequence[Result], title: str, *notes: str, timed: bool) -> Table:
    """With ``timed``, the seconds are main columns and not details."""
    columns = [
        *_labels(rows),
        Column("problems", Unit.COUNT),
        Column("accuracy", Unit.PERCENT),
        Column("95% interval", Unit.PERCENT, "ci95", interval=True),
        Column("possible range", Unit.PERCENT, "accuracy_bounds", interval=True, optional=True),
        Column("tokens", Unit.COUNT, "mean_tokens"),
        Column("thinking", Unit.COUNT, "mean_thinking_tokens", optional=True, detail=True),
        Column("answer", Unit.COUNT, "mean_answer_tokens", optional=True, detail=True),
        Column("thought", Unit.PERCENT, "thought_share", optional=True, detail=True),
        Column("cut", Unit.PERCENT, "truncated", footnote=any(row.truncated for row in rows)),
        Column("looped", Unit.PERCENT, optional=True, expendable=True, footnote=True),
        Column("unfinished", Unit.PERCENT, detail=True),
        Column("no answer", Unit.PERCENT, "no_answer", detail=True),
        Column(
            "trace only",
            Unit.PERCENT,
            "trace_only",
            detail=not any(row.trace_only for row in rows),
            expendable=True,
            footnote=True,
        ),
        Column("judged", Unit.PERCENT, optional=True, footnote=True),
        Column("missing", Unit.COUNT, detail=not any(row.missing for row in rows)),
    ]
    if any((row.k or 1) > 1 for row in rows):
        columns += [
            Column("k", Unit.COUNT),
            Column("pass@k", Unit.PERCENT, "pass_at_k", expendable=True),
            Column("maj@k", Unit.PERCENT, "maj_at_k", detail=True),
        ]
    columns += [
        Column("median s", Unit.SECONDS, "median_seconds", optional=True, detail=not timed),
        Column("p95 s", Unit.SECONDS, "p95_seconds", optional=True, detail=not timed),
        Column("median tokens", Unit.COUNT, "median_tokens", optional=True, detail=True),
        Column("p95", Unit.COUNT, "p95_tokens", optional=True, detail=True),
        Column("if right", Unit.COUNT, "mean_tokens_correct", optional=True, detail=True),
        Column("if wrong", Unit.COUNT, "mean_tokens_wrong", optional=True, detail=True),
        Column("prompt tokens", Unit.COUNT, "mean_prompt_tokens", optional=True, detail=True),
        Column("cached", Unit.COUNT, "mean_cached_tokens", optional=True, detail=True),
        Column("cost a problem", Unit.MONEY, "cost_per_problem", optional=True),
        Column("a right answer", Unit.MONEY, "cost_per_correct", optional=True),
    ]
    return Table.of(title, rows, columns, *notes)


def slice_columns(slices: Iterable[Mapping[str, str | None] | None]) -> list[Column]:
    """Return the label for what ``--by`` sliced by, given each row's ``by``."""

    def label(row: Any) -> str:
        if not row.by:
            return "(all)"
        return next(iter(row.by.values())) or "(none)"

    names = dict.fromkeys(name for by in slices if by for name in by)
    return [Column(f"by {name}", source=label) for name in names]


def _labels(rows: Sequence[Result]) -> list[Column]:
    """Return the task, the mode, and whatever else it takes to tell the rows apart."""
    needed = {
        "run": len({(r.run, r.model) for r in rows})
        > len({(r.label, r.step, r.model) for r in rows}),
        "label": any(row.label for row in rows),
        "step": any(row.step is not None for row in rows),
        "model": len({row.model for row in rows}) > 1,
        "task": True,
        "mode": True,
        "policy": len({row.policy for row in rows if row.policy}) > 1,
    }
    return [Column(name) for name in needed if needed[name]] + slice_columns(row.by for row in rows)
