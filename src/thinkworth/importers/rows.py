"""Read the rows that have one format, in one file, as problems and the cells of their replies."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from thinkworth.files.row import Row, Warn, tidy
from thinkworth.importers import table
from thinkworth.importers.checks import TableChecks
from thinkworth.importers.formats import Format
from thinkworth.importers.roles import REPLY_ROLES, ROLES, RUN_ROLES
from thinkworth.records import Problem
from thinkworth.tasks.choices import with_options
from thinkworth.tasks.columns import Cells, Columns
from thinkworth.tasks.golds import gold_of
from thinkworth.tasks.names import PROBLEM_ROLES
from thinkworth.tasks.problems import problem_of


class RowReader:
    """Holds the columns of one format in one file, and what its rows have shown so far."""

    def __init__(self, kind: Format, path: Path, chosen: Mapping[str, str], warn: Warn) -> None:
        paths = {role: (p,) if isinstance(p, str) else p for role, p in kind.paths.items()}
        usual: dict[str, tuple[str, ...]] = ROLES if kind.is_table else dict.fromkeys(ROLES, ())
        self.format, self.columns = kind, Columns(usual | paths, chosen, warn)
        self.columns.settled.update(paths if kind.is_table else ROLES)
        self.checks = TableChecks(self.columns)
        self.first_row: Row | None = None
        self._of_file = kind.of_file(path) | dict.fromkeys(self.columns.absent & {*RUN_ROLES})
        self._source_columns = Columns(PROBLEM_ROLES)
        self._reply_names = {name for role in REPLY_ROLES for name in self.columns.names[role]}
        self._last_problem: tuple[object, Problem] = (None, Problem("", ""))

    def rows_in(self, record: Row) -> list[Row]:
        if not self.format.is_table:
            return [record]
        return self.columns.split_parallel_lists(table.with_outer_fields(record, self.columns))

    def cells(self, row: Row) -> Cells:
        """Return a row's cells. A column that the user named outranks what the format says."""
        self.first_row, columns = self.first_row or row, self.columns
        found = self._of_file | columns.cells(row)
        for role, cell in self.format.derive(row, found).items():
            if role not in columns.chosen and role not in columns.absent:
                found[role] = cell
        if self.format.is_table:
            table.complete(found, row, columns)
        elif name := columns.chosen.get("response"):
            found["response"] = row.get(name)  # an empty one is a reply that says nothing
        return found

    def problem(self, row: Row, found: Cells) -> Problem:
        """Return a row's problem. The last one is reused, as its samples tend to be adjacent."""
        source, columns = row, self.columns
        if not self.format.is_table:
            fields = found["source"] if isinstance(found.get("source"), dict) else {}
            source = row._replace(fields={tidy(name): value for name, value in fields.items()})
            columns = self._source_columns
            found = {role: columns.value(source, role) for role in ("subject", "level")} | found
        others = [(n, type(v), v) for n, v in source.fields.items() if n not in self._reply_names]
        if (key := [others, *map(found.get, PROBLEM_ROLES)]) != self._last_problem[0]:
            gold = gold_of(source, found.get("gold"), self.columns.warn)
            if self.format.is_table or "choices" in found:
                gold = with_options(gold, found.get("gold"), row, self.columns)
            self._last_problem = key, replace(problem_of(source, found, columns), gold=gold)
        return self._last_problem[1]

    def labels(self, row: Row, problem: Problem) -> dict[str, str]:
        """Add the outer record's columns, and any second column for the model, task or mode."""
        present = self.columns.present(row)
        extra = {n: str(row.get(n)) for role in RUN_ROLES for n in present.get(role, ())[1:]}
        if row.outer and self.format.is_table:
            extra |= self.columns.labels(row.outer)
        return extra | problem.columns if extra else problem.columns
