"""The result of ``compare``."""

from collections.abc import Sequence

from msgspec import Struct

from thinkworth.analysis.compare import Comparison, Difference
from thinkworth.report.command_result import CommandResult
from thinkworth.report.table import Column, Table, Unit, Value

MAX_FLIPS_NAMED = 10


def _gap_in_words(row: Difference) -> str | None:
    if row.accuracy_difference is None:
        return None
    return "beyond noise" if row.beyond_noise else "within noise"


_COLUMNS = [
    Column("task"),
    Column("mode"),
    Column("gap", source=_gap_in_words),
    Column("problems", Unit.COUNT),
    Column("A", Unit.PERCENT, "accuracy_a"),
    Column("B", Unit.PERCENT, "accuracy_b"),
    Column("B - A", Unit.POINTS_CHANGE, "accuracy_difference"),
    Column("95% interval", Unit.POINTS_CHANGE, "ci95", interval=True),
    Column("gained", Unit.COUNT, lambda row: len(row.gained), detail=True),
    Column("lost", Unit.COUNT, lambda row: len(row.lost), detail=True),
    Column("tokens", Unit.COUNT_CHANGE, "token_difference"),
    Column("token interval", Unit.COUNT_CHANGE, "token_ci95", interval=True, detail=True),
]


class ComparisonResult(Comparison, CommandResult, dict=True):
    text_keys = ("unfair",)
    warning_lead = "not like for like: "

    def frame_rows(self) -> Sequence[Struct]:
        return self.rows

    def tables(self, *, wide: bool = True) -> list[Table]:
        rows = self.rows + self.average if len(self.rows) > len(self.average) else self.rows
        gaps = Table.of(f"A is {self.a}, B is {self.b}; accuracy in %", rows, _COLUMNS)
        flips: list[list[Value]] = [
            [row.task, row.mode, change, _first_ids([flip.problem_id for flip in flipped])]
            for row in self.rows
            for change, flipped in (("gained", row.gained), ("lost", row.lost))
            if flipped
        ]
        columns = [*map(Column, ("task", "mode", "in B", "ids"))]
        return [gaps, Table("Problems that flipped", columns, flips)] if flips else [gaps]


def _first_ids(ids: list[str]) -> str:
    shown = ", ".join(ids[:MAX_FLIPS_NAMED])
    return f"{shown}, ... ({len(ids):,} in all)" if len(ids) > MAX_FLIPS_NAMED else shown
