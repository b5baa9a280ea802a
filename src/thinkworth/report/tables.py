"""Results laid out as cells of text, for the terminal, Markdown, LaTeX and HTML to share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # these bring NumPy, which a plain report does without
    from thinkworth.analysis.curves import Point
    from thinkworth.switcher.evaluation import Evaluation
    from thinkworth.switcher.switcher import Record


FLIPS_NAMED = 10


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many of the first columns hold words, not figures."""
    parts: tuple[str, ...] = ()
    """Where each cell holds two figures, as in ``95.0 (227)``, their names."""


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate * 100:.1f}"


def whole(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def interval(ends: Sequence[float] | None, show: Callable[[float], str] = percent) -> str:
    return "-" if ends is None else f"{show(ends[0])} to {show(ends[1])}"


def evaluation_tables(evaluation: "Evaluation") -> list[Table]:
    def cells(point: "Point | None") -> list[str]:
        return [percent(point.accuracy), whole(point.tokens)] if point else ["-", "-"]

    tasks = [curve.task for curve in evaluation.tasks]
    groups = [*tasks, "average"] if len(tasks) > 1 else tasks
    header = ["strategy", *(name for group in groups for name in (group, "tokens")), "thought"]
    rows = [
        [
            row.name,
            *(cell for group in groups for cell in cells(row.tasks.get(group, row.average))),
            percent(row.average.thought_share if row.average else None),
        ]
        for row in evaluation.table
    ]
    spending = Table(f"{evaluation.model}: accuracy in % and mean tokens", header, rows, labels=1)

    header = ["router", "task", "problems", "AUC-AC", "nAUC-AC", "95% interval"]
    rows = [
        [
            *(router.name, curve.task, whole(curve.problems)),
            *(_fraction(curve.auc_ac), _fraction(curve.nauc_ac)),
            interval((curve.ci95 or {}).get("nauc_ac"), _fraction),
        ]
        for router in evaluation.routers
        for curve in ([*router.tasks, router.average, router.pooled] if tasks[1:] else router.tasks)
    ]
    return [spending, Table("Area under accuracy against tokens", header, rows, labels=2)]


def training_summary(record: "Record", folder: Path) -> str:
    reached = record.validation
    return (
        f"Saved {folder}: {record.method}, trained on {sum(record.tasks.values()):,} problems, "
        f"threshold {record.threshold:.4g}.\n"
        f"On {whole(reached['problems'])} validation problems, "
        f"{percent(reached['thought_share'])}% think: "
        f"accuracy {percent(reached['accuracy'])}% at {whole(reached['tokens'])} tokens, "
        f"against {percent(reached['long_accuracy'])}% at {whole(reached['long_tokens'])} when "
        f"all think (nAUC-AC {_fraction(reached['nauc_ac'])})."
    )


def _fraction(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
