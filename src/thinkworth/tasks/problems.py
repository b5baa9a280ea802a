"""Problems from the rows of any benchmark or file.

{"problem": "What is 6 times 7?", "answer": "42"}
"""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth.files import cells
from thinkworth.files.nesting import COMPLETE
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken, Row, RowError, from_mapping, listing, log_warning
from thinkworth.records import Gold, Problem, ThinkworthError
from thinkworth.tasks import choices
from thinkworth.tasks.columns import PROBLEM_ROLES, Columns, flag, refuse
from thinkworth.tasks.conversations import read_prompt, turns_of
from thinkworth.tasks.golds import check_no_golds, gold_column, gold_of

log = logging.getLogger(__name__)


class Dataset(Struct, frozen=True):
    problems: list[Problem]
    screened: tuple[str, ...] = ()
    """The test sets whose near duplicates were taken out."""
    shuffle_seed: int | None = None
    """Set where options were shuffled."""

    @property
    def checksum(self) -> str:
        """A hash of what is asked, and of the golds. A problem's text already lists its options."""
        content = [
            (p.id, p.text, p.gold and replace(p.gold, options=()), *p.messages)
            for p in self.problems
        ]
        return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16]


def read_problems(
    path: Path, chosen: Mapping[str, str] = {}, *, needs_text: bool = True
) -> Dataset:
    """Read a user's file. A score on a part of it would mislead, so any fault stops the command.

    Without ``needs_text``, the file may hold only ids and golds.
    """
    columns = Columns(PROBLEM_ROLES, chosen)
    rows = problem_rows(path, columns)
    return _without_repeats(to_dataset(rows, columns, str(path), needs_text=needs_text), rows)


def problems_of(records: Iterable[object], name: str, chosen: Mapping[str, str]) -> Dataset:
    """Read problems from the records that a program passes, as if they were a file's rows."""
    rows = _unbroken(from_mapping(f"{name}, row {at}", item) for at, item in enumerate(records))
    return _without_repeats(to_dataset(rows, Columns(PROBLEM_ROLES, chosen), name), rows)


def problem_rows(path: Path, columns: Columns) -> list[Row]:
    def rank(row: Row) -> int:
        has_gold = columns.has(row, "gold") or columns.has(row, "gold_index")
        reached = 2 * columns.has(row, "problem") + has_gold
        return COMPLETE + 1 if reached == COMPLETE and columns.names_path(row) else reached

    rows = _unbroken(read_rows(path, columns.known, rank))
    return [part for row in rows for part in columns.split_parallel_lists(row)]


def to_dataset(
    rows: Sequence[Row],
    columns: Columns,
    name: str,
    *,
    strict: bool = True,
    needs_text: bool = True,
) -> Dataset:
    """Make a problem of each row. With ``strict``, either every row has a gold or none has."""
    if not rows:
        raise ThinkworthError(f"{name} holds no problems")
    lettered = choices.has_lettered_options(rows, columns)
    golds = [_gold_cell(row, columns, lettered) for row in rows]
    _check_columns(rows, columns, name, needs_text)
    problems, questions = [], {}
    for position, (row, gold) in enumerate(zip(rows, golds, strict=True)):
        try:
            columns.check_chosen(row)
            problem = _problem(row, columns, position)
            if needs_text and not problem.text:
                raise RowError("the problem is empty")
            if question := choices.question_of(row, columns, problem.text, gold, lettered=lettered):
                questions[position] = question
            else:
                problem = replace(problem, gold=gold_of(row, gold, log_warning))
        except RowError as error:
            raise ThinkworthError(f"{row.place}: {error}") from None
        problems.append(problem)
    if not questions and rows[0].fields.keys() >= set("abcd") and "choices" not in columns.absent:
        log.warning(
            "%s: the answers do not point to the columns A to D, so those are not sent", name
        )
    shown, shuffled = choices.present([*questions.values()])
    for position, (text, letters) in zip(questions, shown, strict=True):
        problems[position] = _with_text(replace(problems[position], gold=letters), text)
    empty = [row for row, problem in zip(rows, problems, strict=True) if problem.gold is None]
    if 0 < len(empty) < len(rows):
        if strict:
            raise ThinkworthError(f"{empty[0].place}: the answer is empty")
        log.warning("%s: %d problems have no answer, and so score 0", name, len(empty))
        problems = [replace(problem, gold=problem.gold or Gold(("",))) for problem in problems]
    return Dataset(problems, shuffle_seed=choices.SHUFFLE_SEED if shuffled else None)


def prompt_of(row: Row, columns: Columns) -> object:
    """Return the cell that holds a row's problem.

    Some APIs take the system prompt beside the conversation, and it is put back in front here.
    """
    for name in columns.present(row).get("problem", ()):
        if (cell := row.first([name])) is not None:
            beside = _beside(row, name, ("system", "instructions")) if type(cell) is list else None
            if beside and (turns := turns_of(cell)) and turns[0]["role"] != "system":
                return [{"role": "system", "content": beside}, *turns]
            return cell
    return None


def topics(row: Row, columns: Columns) -> tuple[str | None, str | None]:
    """Return a row's subject and level. They only label charts, so an odd value is ignored."""
    subject, level = _topic(columns.value(row, "subject")), _topic(columns.value(row, "level"))
    if subject and " -> " in subject:  # Omni-MATH has "Mathematics -> Algebra -> ..."
        subject = subject.split(" -> ")[1]
    return subject, level and level.removeprefix("Level ")


def _topic(cell: object) -> str | None:
    value = None if cell is None else next(iter(cells.items(cell)), None)
    return cells.name(value) if isinstance(value, str | int | float) else None


def _gold_cell(row: Row, columns: Columns, lettered: bool) -> object:
    if lettered or columns.has(row, "choices"):  # a letter may stand beside its option's text
        return columns.value(row, "gold")
    name = gold_column(row, columns)
    return name and row.get(name)


def _check_columns(rows: Sequence[Row], columns: Columns, name: str, needs_text: bool) -> None:
    first = rows[0]
    has_text = columns.has(first, "problem") or (not needs_text and columns.has(first, "id"))
    if not (has_text or "problem" in columns.chosen):
        columns.needs["problem"] = (
            f"{first.place}: no problem column among {listing(first.fields)}; name it with "
            f"{flag('problem')}"
        )
    golds = (columns.value(row, role) for row in rows for role in ("gold", "gold_index"))
    if all(gold is None for gold in golds):
        check_no_golds(first, columns, name, log_warning)
    columns.finish(log_warning)
    refuse(columns.needs.values())
    present = columns.present(first)
    if any(len(present.get(role, ())) > 1 for role in ("problem", "gold")):
        log.info("%s: %s", name, columns.in_use(first, ("problem", "gold")))
    if tools := sum(bool(row.first(("tools", "body.tools", "request.tools"))) for row in rows):
        log.warning("%s: %d requests offer tools, which are not sent", name, tools)


def _problem(row: Row, columns: Columns, position: int) -> Problem:
    text, messages = read_prompt(prompt_of(row, columns))
    own_id = cells.label(columns.value(row, "id")) or row.key
    if own_id is None and "body" in row.fields:  # a batch's replies are joined to it by this id
        own_id = cells.label(row.fields.get("custom_id"))
    subject, level = topics(row, columns)
    return Problem(
        id=own_id or str(position),
        text=text,
        subject=subject,
        level=level,
        columns=columns.labels(row),
        messages=messages,
    )


def _with_text(problem: Problem, text: str) -> Problem:
    """Replace a problem's text, also where it is the last turn of a conversation."""
    messages = problem.messages
    if messages and messages[-1]["role"] == "user":
        messages = (*messages[:-1], messages[-1] | {"content": text})
    return replace(problem, text=text, messages=messages)


def _beside(row: Row, path: str, names: Iterable[str]) -> object:
    parent = path.rpartition(".")[0]
    return row.first(f"{parent}.{name}".lstrip(".") for name in names)


def _without_repeats(dataset: Dataset, rows: Sequence[Row]) -> Dataset:
    problems: dict[str, tuple[Problem, str]] = {}
    for row, problem in zip(rows, dataset.problems, strict=True):
        known, place = problems.setdefault(problem.id, (problem, row.place))
        if replace(known, columns=problem.columns) != problem:
            raise ThinkworthError(f"{row.place}: the id {problem.id!r} is repeated from {place}")
        if known is not problem:
            log.warning("%s repeats %s, id and all; it is asked once", row.place, place)
    return replace(dataset, problems=[problem for problem, _ in problems.values()])


def _unbroken(rows: Iterable[Row | Broken]) -> list[Row]:
    kept = []
    for row in rows:
        if isinstance(row, Broken):
            raise ThinkworthError(str(row))
        kept.append(row)
    return kept
