"""Read a gold from its cell, which a spreadsheet or JSON may have changed."""

import datetime
import math
import re

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, Warn
from thinkworth.grading.golds import gold_answers
from thinkworth.grading.verdict import same_answer
from thinkworth.records import Gold
from thinkworth.tasks.names import CERTAIN_GOLDS, WEAK_GOLD

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\d\d?(?:-|\. ?){_MONTH}(?:-\d+)?|{_MONTH}-\d\d?"
    r"|(?:\d\d?([/.])\d\d?\1(?:19|20)\d\d|(?:19|20)\d\d-\d\d-\d\d)(?:[ T]\d\d?:[\d:]+)?",
    re.IGNORECASE,
)
_ROUNDED = re.compile(r"-?\d[.,]\d+E\+(?:1[1-9]|[2-9]\d)")
_SHEET_ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|N/A|#+)")
# No list and no group of thousands looks like 25,0 or 3,05 or 0,125 or 1.234,5.
_SURELY_DECIMAL = re.compile(r"-?(?:\d+,0\d?|0,\d{3,}|\d+,0\d{3,}|\d{1,3}(?:[.\s]\d{3})+,\d+)")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})*\.\d\d0|-?\d{1,3}(?:\.\d{3}){2,}")
_MAYBE_NOT_A_LIST = re.compile(r"-?(?:\d+,\d\d?|0,\d+|\d{1,3}(?:[.\s]\d{3})+,\d+)")
_MAYBE_NEGATIVE = re.compile(r"\(\d+(?:\.\d+)?\)|\d[\d.,]*-")
_VERDICTS = ("0", "1", "true", "false", "yes", "no")


def gold_of(row: Row, cell: object, warn: Warn) -> Gold | None:
    """Read the gold in a cell, with the tolerance and other terms that its row gives."""
    if not (answers := _answers(cell, row)):
        return None
    first, reading = answers[0], None
    if first.lower() in ("nan", "n/a", "null"):
        reading = "is read as text; if it means that the answer is unknown, remove the row"
    elif row.in_table and _MAYBE_NOT_A_LIST.fullmatch(first):
        reading = "is read as a list; if it has a decimal comma, write a point"
    elif row.in_table and _MAYBE_NEGATIVE.fullmatch(first):
        reading = "is not read as negative; if it is, write a minus sign before it"
    if reading:
        warn("odd_gold", f"{row.place}: the answer {first} {reading}")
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


def is_another_gold(row: Row, used: str, other: str) -> bool:
    """Whether the column ``other`` holds what could be a gold, and differs from ``used``."""
    if row.get(used) == row.get(other):
        return False
    try:
        ours, theirs = _answers(row.get(used), row), _answers(row.get(other), row)
    except RowError:  # if this is the gold, the fault is named when it is read
        return False
    if not (ours and theirs) or any(a == b or same_answer(a, b) for a in ours for b in theirs):
        return False
    if theirs[0].lower() in _VERDICTS and (other.endswith("label") or WEAK_GOLD.fullmatch(other)):
        return False
    # Prose beside a number is something else, such as a citation under reference.
    return other in CERTAIN_GOLDS or _is_prose(ours[0]) or not _is_prose(theirs[0])


def _answers(cell: object, row: Row) -> tuple[str, ...]:
    spellings = (_answer(item, row.delimiter) for item in cells.items(cell))
    return gold_answers([spelled for spelled in spellings if spelled])


def _answer(value: object, delimiter: str | None) -> str:
    """Return an answer as its author typed it, and raise if that cannot be known."""
    is_date = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    spelled = str(value) if is_date else cells.with_backslashes(cells.text(value) or "").strip()
    damage = None
    if is_date or (delimiter and _DATE.fullmatch(spelled)):
        damage = "is a date or time, perhaps once a fraction or ratio"
    elif isinstance(value, float) and 1e15 <= abs(value) < math.inf:
        damage = "was stored as a float and lost digits"
    elif delimiter and _ROUNDED.fullmatch(spelled):
        damage = "was rounded by a spreadsheet"
    elif _SHEET_ERROR.fullmatch(spelled):
        damage = "is a spreadsheet error"
    if damage:
        raise RowError(f"the answer {spelled!r} {damage}; store the answers as text")
    if delimiter and _SURELY_DECIMAL.fullmatch(spelled):
        spelled = re.sub(r"[.\s]", "", spelled).replace(",", ".")
    # Spreadsheets separate cells by semicolons in the countries that write a decimal comma.
    elif delimiter == ";" and re.fullmatch(r"-?\d+,\d+", spelled):
        raise RowError(
            f"the comma in the answer {spelled!r} is ambiguous: write {spelled.replace(',', '.')} "
            f"for a decimal, {spelled.replace(',', ', ')!r} for a list, and thousands without it"
        )
    elif delimiter == ";" and _MAYBE_THOUSANDS.fullmatch(spelled):
        raise RowError(
            f"the point in the answer {spelled!r} is ambiguous: write thousands without it, "
            "and a decimal without its last zeros"
        )
    return re.sub(r"^(-?\d+)\.0+$", r"\1", spelled)


def _is_prose(answer: str) -> bool:
    return bool(re.search(r"(?<![\\A-Za-z])[A-Za-z]{4}", re.sub(r"\\text\w*\{.*?\}", "", answer)))
