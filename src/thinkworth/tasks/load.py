"""Load a spec's problems from a file, a data folder or the Hub."""

import logging
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.files import cells
from thinkworth.files.row import Row, tidy
from thinkworth.records import Problem
from thinkworth.tasks.catalogue import CATALOGUE, SUITES, Task
from thinkworth.tasks.choices import lack_their_options
from thinkworth.tasks.columns import Columns, flag
from thinkworth.tasks.hub import HAS_MEDIA, UnavailableError, cached_copy
from thinkworth.tasks.names import PROBLEM_ROLES
from thinkworth.tasks.overlap import NearIndex
from thinkworth.tasks.problems import Dataset, problem_rows, read_problems, to_dataset
from thinkworth.tasks.spec import Spec, find_file

log = logging.getLogger(__name__)


def omni_math_overlap() -> str:
    """Say why Omni-MATH is refused as a training set."""
    return (
        "Omni-MATH contains the test set omni_math_500, which is not at hand to be taken out of "
        f"it. Add that set, leave Omni-MATH out, or pass {option('allow_overlap', True)}"
    )


class Loader:
    """Loads tasks from one place: ``data_dir``, else ``THINKWORTH_DATA``, else the Hub."""

    def __init__(
        self,
        data_dir: Path | str | None = None,
        *,
        allow_overlap: bool = False,
        columns: Mapping[str, str] = {},
    ) -> None:
        """``columns`` maps a role to its column, in files and in ``hf:`` data sets."""
        chosen = data_dir or os.environ.get("THINKWORTH_DATA")
        self.data_dir = Path(chosen).expanduser() if chosen else None
        self._allow_overlap, self._columns = allow_overlap, columns
        if self.data_dir and not self.data_dir.is_dir():
            raise ThinkworthError(f"the data folder {self.data_dir} does not exist")

    def load(self, spec: Spec) -> Dataset:
        if spec.path:
            dataset = read_problems(spec.path, self._columns)
        elif spec.hub:
            dataset = self._any_on_the_hub(spec.hub)
        else:
            dataset = self.unscreened(task := CATALOGUE[spec.task])
            dataset = self._screen(task, dataset.problems) if task.training else dataset
        return self.checked(spec, dataset)

    def checked(self, spec: Spec, dataset: Dataset) -> Dataset:
        """Warn of what is odd in a data set, and return it."""
        if damaged := [problem.id for problem in dataset.problems if _lost_backslash(problem.text)]:
            log.warning(
                "%s: %d problems, such as %s, hold a control character where a LaTeX command lost "
                "its backslash; they are sent as they are, so double it in the file",
                *(spec.task, len(damaged), damaged[0]),
            )
        if lack_their_options(dataset.problems):
            log.warning(
                "%s: the answers are letters, and the problems list no options; if a column holds "
                "them, name it with %s",
                *(spec.task, flag("choices")),
            )
        return dataset

    def load_all(self, specs: list[Spec]) -> list[tuple[Spec, Dataset]]:
        """Load every spec. A suite goes without its unavailable members, as long as one is left."""
        if self._columns and not any(spec.path or spec.hub for spec in specs):
            raise ThinkworthError(f"{option('column')} is for files of problems and hf: data sets")
        loaded, absent = [], []
        for spec in specs:
            try:
                loaded.append((spec, self.load(spec)))
            except UnavailableError as error:
                if not spec.suite:
                    raise
                absent.append((spec, error))
        for spec, cause in absent:
            if not any(other.suite == spec.suite for other, _ in loaded):
                raise cause
            log.warning("the suite %s goes without %s: %s", spec.suite, spec.task, cause)
        return loaded

    def unscreened(self, task: Task) -> Dataset:
        """Load a benchmark without taking out the near duplicates of test sets."""
        columns, path = Columns(PROBLEM_ROLES), self._file(task)
        columns.settled.add("gold")
        rows = [row for row in problem_rows(path, columns) if _belongs(row, task)]
        if not rows:
            raise ThinkworthError(f"{path} holds no problems of {task.name}")
        if task.rows and len(rows) not in task.rows:
            expected = " or ".join(map(str, task.rows))
            log.warning("%s has %d problems, not %s as expected", task.name, len(rows), expected)
        dataset = to_dataset(rows, columns, task.name, strict=False)
        ids = [problem.id for problem in dataset.problems]
        if not task.own_ids or len(set(ids)) < len(ids):
            ids = [str(position) for position in range(len(ids))]
        problems = [
            replace(p, id=name, gold=p.gold and replace(p.gold, last_number=task.last_number))
            for name, p in zip(ids, dataset.problems, strict=True)
        ]
        return replace(dataset, problems=problems)

    def _any_on_the_hub(self, task: Task) -> Dataset:
        """The user cannot mend this data, so ids are positions and some golds may be empty."""
        columns = Columns(PROBLEM_ROLES, {"id": "none", **self._columns})
        rows = [
            row._replace(place=f"{task.name}, row {number}")
            for number, row in enumerate(problem_rows(cached_copy(task), columns))
        ]
        dataset = to_dataset(rows, columns, task.name, strict=False)
        if len({problem.id for problem in dataset.problems}) < len(rows):
            raise ThinkworthError(f"{task.name}: the column {columns.chosen['id']} repeats an id")
        if media := sum(HAS_MEDIA in row.fields for row in rows):
            log.warning(
                "%s: %d problems have an image or sound, which is not sent", task.name, media
            )
        return dataset

    def _file(self, task: Task) -> Path:
        if not task.hub:
            return Path(__file__).with_name(f"{task.file}.jsonl")
        if self.data_dir is None:
            return cached_copy(task)
        if path := find_file(self.data_dir, task.name) or find_file(self.data_dir, task.file):
            return path
        message = f"the data folder {self.data_dir} holds no {task.file}.jsonl for {task.name}"
        if related := [name for name in task.related if find_file(self.data_dir, name)]:
            message += f"; other data there runs under its own name: {', '.join(related)}"
        raise UnavailableError(message)

    @cached_property
    def _test_sets(self) -> tuple[tuple[str, ...], NearIndex]:
        at_hand = {}
        for name in SUITES["thinkswitcher"]:
            try:
                at_hand[name] = self.unscreened(CATALOGUE[name]).problems
            except UnavailableError:
                log.warning("%s is not at hand, so training sets are not checked against it", name)
        return tuple(at_hand), NearIndex(p.text for problems in at_hand.values() for p in problems)

    def _screen(self, task: Task, problems: list[Problem]) -> Dataset:
        names, index = self._test_sets
        if task.name == "omni_math" and "omni_math_500" not in names and not self._allow_overlap:
            raise ThinkworthError(omni_math_overlap())
        kept = [problem for problem in problems if not index.has_near(problem.text)]
        if not kept:
            raise ThinkworthError(f"every problem of {task.name} nearly duplicates a test set")
        dropped = len(problems) - len(kept)
        log.info("%s: dropped %d problems that nearly duplicate a test set", task.name, dropped)
        return Dataset(kept, names)


def _lost_backslash(text: str) -> bool:
    """Whether JSON read a LaTeX command as a control character. Line breaks do not count."""
    one_line = text.replace("\n", " ")
    return cells.with_backslashes(one_line) != one_line


def _belongs(row: Row, task: Task) -> bool:
    """Whether a row is this task's, in a file that several years or subjects may share."""
    if task.years and (year := cells.count(row.fields.get("year"), f"{row.place}: the year")):
        return task.years[0] <= year <= task.years[1]
    if task.subject and (subject := row.first(PROBLEM_ROLES["subject"])):
        return tidy(str(subject).replace("&", "and")) == task.subject
    return True
