"""What ``report`` says of a folder of ``serve --learn``."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from thinkworth.proxy.learn_folder import LearnStatus, read_record
from thinkworth.records import Notice
from thinkworth.report.command_result import CommandResult
from thinkworth.report.table import Column, Table, Unit

_COLUMNS = [
    Column("stage"),
    Column("strategy"),
    Column("requests", Unit.COUNT),
    Column("changed", Unit.PERCENT, footnote=True),
    Column("bound", Unit.PERCENT),
    Column("goal", Unit.PERCENT, "max_changed"),
    Column("saved", Unit.PERCENT),
    Column("tokens saved", Unit.COUNT, "saved_tokens"),
    Column("watched", Unit.COUNT, detail=True),
    Column("stopped", Unit.COUNT, detail=True),
    Column("evidence", Unit.COUNT, detail=True, footnote=True),
    Column("restarts", Unit.COUNT, detail=True, footnote=True),
    Column("tokens", Unit.COUNT, detail=True),
    Column("spent on watching", Unit.COUNT, "watching_tokens", detail=True),
]


class LearningReport(LearnStatus, CommandResult, kw_only=True, dict=True):
    notices: list[Notice] = []

    def frame_rows(self) -> Sequence[Struct]:
        return [self]

    def tables(self, *, wide: bool = True) -> list[Table]:
        return [Table.of(f"{self.model}: rates in %", [self], _COLUMNS)]

    def conclusions(self) -> list[str]:
        goal = f"{self.max_changed * 100:g}%"
        bound = f"{self.bound:.1%}, with {self.confidence * 100:g}% confidence"
        if self.stage == "watching":
            stage = (
                "The proxy is watching, and changes no reply. It starts to stop traces once at "
                f"most {goal} of the answers would change; so far the bound is {bound}."
            )
        else:
            stage = (
                f"The proxy stops traces with {self.strategy}. The goal is that at most {goal} of "
                f"the answers change, and the bound is {bound}."
            )
        return [stage, "The saving is an estimate, net of all watching."]


def learning_report(folder: Path) -> LearningReport:
    return LearningReport(**asdict(read_record(folder).status()))
