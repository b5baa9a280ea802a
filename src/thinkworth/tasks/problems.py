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

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells
from thinkworth.files.nesting import COMPLETE
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken, Row, RowError, from_mapping, listing
from thinkworth.records import Gold, Problem
from thinkworth.tasks import choices
from thinkworth.tasks.columns import Cells, Columns, flag, refuse
from thinkworth.tasks.conversations import read_prompt, turns_of
from thinkworth.tasks.golds import gold_of
from thinkworth.tasks.names import PROBLEM_ROLES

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
    if lettered or columns.has(rows[0], "choices"):  # a letter may stand beside its option's text
        columns.settled.add("gold")
    problems, questions = [], {}
    try:
        by_role = []
        for row in rows:  # A loop and not a comprehension, so that an error can name its row.
            by_role.append(columns.cells(row))
        _check_columns(rows, by_role, columns, name, needs_text)
        for position, (row, found) in enumerate(zip(rows, by_role, strict=True)):
            # A batch's replies are joined to its requests by their custom_id.
            custom_id = cells.label(row.get("custom_id")) if "body" in row.fields else None
            problem, gold = problem_of(row, found, columns), found.get("gold")
            problem = replace(problem, id=problem.id or row.key or custom_id or str(position))
            if needs_text and not problem.text:
                raise RowError("the problem is empty")
            if question := choices.question_of(row, columns, problem.text, gold, lettered=lettered):
                questions[position] = question
            else:
                problem = replace(problem, gold=gold_of(row, gold, columns.warn))
            problems.append(problem)
    except RowError as error:
        raise ThinkworthError(f"{row.place}: {error}") from None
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


def problem_of(row: Row, found: Cells, columns: Columns) -> Problem:
    """Return a row's problem, as yet without its gold. Its id is empty if the row gives none."""
    prompt = found.get("problem")
    if type(prompt) is list and (turns := turns_of(prompt)) and turns[0]["role"] != "system":
        # Some APIs take the system prompt beside the conversation.
        parent = columns.used.get("problem", "").rpartition(".")[0]
        if system := row.first(f"{parent}.{n}".lstrip(".") for n in ("system", "instructions")):
            prompt = [{"role": "system", "content": system}, *turns]
    text, messages = read_prompt(prompt)
    subject, level = _topic(found.get("subject")), _topic(found.get("level"))
    if subject and " -> " in subject:  # Omni-MATH has "Mathematics -> Algebra -> ..."
        subject = subject.split(" -> ")[1]
    return Problem(
        id=cells.label(found.get("id")) or "",
        text=text,
        subject=subject,
        level=level and level.removeprefix("Level "),
        columns=columns.labels(row),
        messages=messages,
    )


def _topic(cell: object) -> str | None:
    """A subject or a level only labels charts, so an odd value is ignored."""
    value = None if cell is None else next(iter(cells.items(cell)), None)
    return cells.name(value) if isinstance(value, str | int | float) else None


def _check_columns(
    rows: Sequence[Row], by_role: Sequence[Cells], columns: Columns, name: str, needs_text: bool
) -> None:
    first = rows[0]
    if not (columns.has(first, "problem") or (not needs_text and columns.has(first, "id"))):
        cause = f"{first.place}: no problem column among {listing(first.fields)}"
        columns.needs["problem"] = f"{cause}; name it with {flag('problem')}"
    has_golds = any("gold" in found or "gold_index" in found for found in by_role)
    if not (has_golds or "gold" in columns.needs):
        columns.note_no_golds(first, name)
    columns.finish()
    refuse(columns.needs.values())
    if any(len(columns.present(first).get(role, ())) > 1 for role in ("problem", "gold")):
        log.info("%s: %s", name, columns.in_use(("problem", "gold")))
    if tools := sum(bool(row.first(("tools", "body.tools", "request.tools"))) for row in rows):
        log.warning("%s: %d requests offer tools, which are not sent", name, tools)


def _with_text(problem: Problem, text: str) -> Problem:
    """Replace a problem's text, also where it is the last turn of a conversation."""
    messages = problem.messages
    if messages and messages[-1]["role"] == "user":
        messages = (*messages[:-1], messages[-1] | {"content": text})
    return replace(problem, text=text, messages=messages)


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
