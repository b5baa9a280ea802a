"""Read a gold as data sets hold it. Files, benchmarks, rewards and ``grade`` all use this.

>>> gold_answers(r"The roots are \\boxed{2} and \\boxed{3}.")
('2, 3',)
"""

import re
from decimal import Decimal

from thinkworth.grading.extract import hedges
from thinkworth.grading.extract.boxes import Mention, boxes
from thinkworth.grading.verdict import same_answer

_RESULT_LINE = re.compile(r"(?:^|\s)####\s*(.+)$")
_EITHER = re.compile(r"(\w+) or (\w+) \((?:both|either)[a-z ]+accepted\)")
_DELIMITERS = r"[\s$.]|\\[\[\]()]"


def gold_answers(cell: object) -> tuple[str, ...]:
    """Return the alternatives in a text, a number or a list of them. An empty cell has none."""
    if isinstance(cell, str):
        return _in_text(cell)
    if type(cell) is tuple and len(cell) == 1 and isinstance(cell[0], str):
        return _in_text(cell[0])
    # As a Python float, NumPy's float32 0.1 would be 0.10000000149.
    if hasattr(cell, "tolist") and getattr(cell, "ndim", None) != 0:
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return tuple(answer for item in cell for answer in gold_answers(item))
    if isinstance(cell, int) and not isinstance(cell, bool):
        return (str(Decimal(cell)),)  # str() refuses integers of more than 4,300 digits
    return () if is_missing(cell) else _in_text(str(cell))


def is_missing(cell: object) -> bool:
    """Whether a cell of a data frame is empty: ``None``, NaN, NaT or pandas' NA."""
    try:
        return cell is None or bool(cell != cell)  # only NaN differs from itself
    except TypeError:  # NA is neither true nor false
        return True
    except ValueError:  # an array
        return False


def _in_text(text: str) -> tuple[str, ...]:
    """Return the result of a worked solution, or else the text as it is."""
    if "####" in text and (line := _RESULT_LINE.search(text.rstrip())):
        return (line[1],)
    if " or " in text and (either := _EITHER.fullmatch(text)):
        return either.groups()
    if "box" not in text:
        return (text,)
    if not (listed := _last_boxes(text)):
        return ("" if r"\boxed{}" in text else text,)
    before, after = text[: listed[0].start], text[listed[-1].end :]
    if not re.sub(_DELIMITERS, "", before) and _is_notation(after):
        return (text,)  # In "\boxed{x = 2k}, k \in Z", what follows the box is part of it.
    return (", ".join(box.text or "" for box in listed),)


def _last_boxes(text: str) -> list[Mention]:
    """Return the last box and those listed with it. In a solution, "2 or 3" gives both roots."""
    listed: list[Mention] = []
    for box in boxes(text):
        if not listed:
            listed = [box]
        elif not _is_listed(text, box, listed[0]):
            break
        elif not same_answer(box.text or "", listed[0].text or ""):  # It is another value.
            listed.insert(0, box)
    return listed


def _is_listed(text: str, earlier: Mention, later: Mention) -> bool:
    gap = text[earlier.end : later.start]
    one_clause = re.search(r"\b(and|or)\b|,", gap) and not re.search(r"\.\s|[a-z]{4}", gap)
    joint = hedges.joint(text, earlier, later, boxed=False)
    return bool(
        earlier.text and (joint == hedges.LISTED or (joint == hedges.OFFERED and one_clause))
    )


def _is_notation(text: str) -> bool:
    bare = re.sub(r"\\text\s*\{[^{}]*\}|\\[A-Za-z]+", "?", re.sub(_DELIMITERS, "", text))
    return bool(bare) and not re.search(r"[A-Za-z]{3}", bare)
