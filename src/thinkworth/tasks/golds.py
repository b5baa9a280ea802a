"""Find a row's gold, where several columns or none may look like it."""

import re
from functools import lru_cache

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, Warn, listing
from thinkworth.grading.golds import gold_answers
from thinkworth.grading.verdict import same_answer
from thinkworth.records import Gold, Notice
from thinkworth.tasks.columns import Columns, Conflict, flag

CERTAIN_NAMES = {
    *("gold", "gold_answer", "golden_answer", "ground_truth", "reward_model.ground_truth", "gt"),
    *("gts", "expected", "expected_answer", "correct_answer", "reference_answer", "true_answer"),
    "standard_answer",
}
"""Nobody stores a model's answer under these names, as some do under ``answer``."""
WEAK_NAME = re.compile(r".*(?:solution|response)s?|(?:\w+\.)?(?:correct|true|actual|right|key)")
"""Such a column does not contradict the gold. A worked solution's box often differs from the
answer that was made from it, and the bare words also name verdicts and counts."""

_GOLD_WORDS = r"gold|golden|ground_?truth|g?truth|gt|expected|reference|ref|target|true|correct"
_LOOKS_LIKE_GOLD = re.compile(
    rf"(?:\w+\.)?(?:{_GOLD_WORDS}|ideal|oracle|standard|actual|right|official|real)s?"
    r"(?:_(?:final|answer|ans|label|output|result|value|solution|response)s?)*"
    rf"|(?:answer|solution|label|y)_(?:{_GOLD_WORDS}|key)|key"
    r"|(?:doc|data|item|example|instance|meta|metadata|problem|question)\.answers?"
)
_ANSWER_WORD = re.compile(r"(?:^|[._])(?:answer|ans|solution|result|label|output)s?(?:$|[._])")
_MODELS_OWN = re.compile("pred|model|llm|extract|parsed|judge|token|type|format")
_FLAGS = ("0", "1", "true", "false", "yes", "no")


def gold_of(row: Row, cell: object, warn: Warn) -> Gold | None:
    """Read the gold in a cell, with the tolerance and other terms that its row gives."""
    if not (answers := _answers(cell, row)):
        return None
    if reading := cells.other_reading(answers[0], in_table=row.in_table):
        warn(Notice("odd_gold", f"{row.place}: the answer {answers[0]} {reading}"))
    tolerance = row.first(("tolerance", "error") if error_is_tolerance(row) else ("tolerance",))
    return Gold(
        tuple(dict.fromkeys(answers)),
        cells.number(tolerance, "the tolerance", row.delimiter),
        bool(cells.truth(row.fields.get("is_multiple_answer"), "is_multiple_answer")),
        bool(cells.truth(row.fields.get("last_number"), "last_number")),
    )


def error_is_tolerance(row: Row) -> bool:
    """Whether a row has OlympiadBench's columns, where ``error`` is the error allowed."""
    return "final_answer" in row.fields


def gold_column(row: Row, columns: Columns) -> str | None:
    """Return the column that holds a row's gold, and record any that contradicts it."""
    present = columns.present(row).get("gold", [])
    used = next((name for name in present if row.first([name]) is not None), None)
    if used is None or "gold" in columns.settled:
        return used
    if not CERTAIN_NAMES.isdisjoint(present[: present.index(used)]):
        columns.stand_ins.add(used)
    for other in rival_columns(row, columns, used):
        if WEAK_NAME.fullmatch(other) or not (values := disagreement(row, used, other)):
            continue
        if other in CERTAIN_NAMES and used not in CERTAIN_NAMES:
            used, other, values = other, used, (values[1], values[0])
        is_settled = used in CERTAIN_NAMES and other not in CERTAIN_NAMES
        columns.conflicts.setdefault(("gold", used, other), Conflict(row.place, values, is_settled))
    return used


def rival_columns(row: Row, columns: Columns, used: str) -> list[str]:
    """Return the other columns whose names suggest a gold."""
    present = columns.present(row)
    taken = (used, *present.get("response", ()), *columns.chosen.values())
    names = dict.fromkeys([*present["gold"], *filter(_looks_like_gold, row.paths())])
    return [name for name in names if name not in taken]


def disagreement(row: Row, used: str, other: str) -> tuple[str, str] | None:
    """Return the answers in two columns if they differ, and if the second could be a gold."""
    if row.get(used) == row.get(other):
        return None
    try:
        ours, theirs = _answers(row.get(used), row), _answers(row.get(other), row)
    except RowError:  # if this is the gold, the fault is named when it is read
        return None
    if not (ours and theirs) or any(a == b or same_answer(a, b) for a in ours for b in theirs):
        return None
    may_be_verdict = other.endswith("label") or WEAK_NAME.fullmatch(other)
    if may_be_verdict and theirs[0].lower() in _FLAGS:
        return None
    if other not in CERTAIN_NAMES and _is_prose(theirs[0]) and not _is_prose(ours[0]):
        return None  # such as a citation under reference
    return ours[0], theirs[0]


def check_no_golds(row: Row, columns: Columns, name: str, warn: Warn) -> None:
    """Say that a file has no golds, or ask if a column of its first row looks like an answer."""
    unused = [n for n, value in columns.unused(row) if value and not isinstance(value, bool)]
    likely = [
        column
        for column in unused
        if (_looks_like_gold(column) or _ANSWER_WORD.search(column))
        and not (_MODELS_OWN.search(column) or isinstance(cells.items(row.get(column))[0], dict))
    ]
    message = f"{name} has no golds, so its replies are not scored"
    if "gold" in columns.absent or not unused:
        warn(Notice("no_golds", message))
    elif likely:
        columns.needs["gold"] = (
            f"{row.place}: no answer column has a usual name; pass {flag('gold', likely[0])} if "
            f"that is the gold, or {flag('gold', 'none')} if there are no golds"
        )
    else:
        remedy = f"if they are in one of {listing(unused)}, name it with {flag('gold')}"
        warn(Notice("no_golds", f"{message}; {remedy}"))


@lru_cache(maxsize=4096)
def _looks_like_gold(name: str) -> bool:
    return bool(_LOOKS_LIKE_GOLD.fullmatch(name))


def _answers(cell: object, row: Row) -> tuple[str, ...]:
    spellings = (cells.answer(item, row.delimiter) for item in cells.items(cell))
    return gold_answers([spelled for spelled in spellings if spelled])


def _is_prose(answer: str) -> bool:
    return bool(re.search(r"(?<![\\A-Za-z])[A-Za-z]{4}", re.sub(r"\\text\w*\{.*?\}", "", answer)))
