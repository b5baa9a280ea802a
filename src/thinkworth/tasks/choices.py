"""Multiple choice: show a problem's options under letters, and make its gold the right letter."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase
from typing import Any, NamedTuple

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError
from thinkworth.records import Problem, ThinkworthError, squeeze
from thinkworth.tasks.columns import Columns

SHUFFLE_SEED = 0
"""The same for every run, so that any two runs are asked the same."""
INSTRUCTION = "Answer with the letter of the right choice."

_LETTERS = re.compile(r"\(?([A-Za-z])[).]?|([A-Z](?:[, ]*[A-Z])+)")
_LABEL = re.compile(r"\(?([A-Za-z])\s?[).:、]\s*")
_WRONG_OPTION = re.compile(r"(?:incorrect_answer|distractor)(?:s|_?\d)")
_NEEDS_ITS_PLACE = re.compile(
    r"\b(?:above|below)\b\W*$|\b(?:all|none|both|neither) of the (?:above|below|preceding)"
    r"|(?-i:\b[A-E]\)? (?:and|or|nor|&) \(?[A-E]\b)",
    re.IGNORECASE,
)


class Question(NamedTuple):
    place: str
    text: str
    options: list[str]
    readings: dict[str, tuple[int, ...]]
    """The positions of the right options, for each way in which the gold can be read."""


def options_of(row: Row, columns: Columns) -> dict[str, str] | None:
    """A row's options by their labels, in the file's order."""
    cell = columns.value(row, "choices")
    if isinstance(cell, str):
        cell = _parsed(cell)
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):  # ARC's layout
        cell = dict(zip(cell.get("label") or ascii_uppercase, cell["text"], strict=False))
    elif isinstance(cell, dict) and not all(len(label) == 1 for label in cell):
        cell = None  # settings that happen to be named options
    elif isinstance(cell, list):
        texts = [item.get("text") if isinstance(item, dict) else item for item in cell]
        if len(texts) > len(ascii_uppercase):
            raise RowError(f"it has {len(texts)} choices, and there are 26 letters")
        cell = dict(zip(ascii_uppercase, texts, strict=False))
    labelled = cell if isinstance(cell, dict) else _in_columns(row, columns)
    if not (labelled or "choices" in columns.chosen):
        return None
    options = {str(k).upper(): (cells.text(v) or "").strip() for k, v in labelled.items()}
    options = {label: text for label, text in options.items() if text}
    marks = {label: _LABEL.match(text) for label, text in options.items()}
    if all(mark and mark[1].upper() == label for label, mark in marks.items()):
        options = {label: _LABEL.sub("", text, count=1) for label, text in options.items()}
    if len(options) < 2 and isinstance(cell, str | list | dict) and "choices" in columns.chosen:
        raise RowError("its choices are not a list of two or more")
    return options if len(options) > 1 else None


def wrong_options(row: Row) -> list[object]:
    """Where a row has its wrong options apart from its answer, as GPQA and SciQ have."""
    names = filter(_WRONG_OPTION.fullmatch, row.fields)
    return [option for name in names for option in cells.items(row.fields[name])]


def question_of(row: Row, columns: Columns, text: str) -> Question | None:
    if wrong := wrong_options(row):
        texts = (cells.text(cell) for cell in (columns.value(row, "gold"), *wrong))
        right, *others = ((text or "").strip() for text in texts)
        if not right:
            raise RowError("the answer is empty")
        return Question(row.place, text, [right, *filter(None, others)], {"first": (0,)})
    if (options := options_of(row, columns)) is None:
        return None
    return Question(row.place, text, [*options.values()], readings_of(row, columns, options))


def readings_of(row: Row, columns: Columns, options: dict[str, str]) -> dict[str, tuple[int, ...]]:
    index = None if "gold" in columns.chosen else columns.value(row, "gold_index")
    cell = None if "gold_index" in columns.chosen else columns.value(row, "gold")
    gold = ", ".join(cells.label(item) or "" for item in cells.items(cell))
    labels, readings = list(options), {}
    match = _LETTERS.fullmatch(gold)
    letters = re.findall("[A-Z]", match[0].upper()) if match else [gold]
    if letters == sorted(set(letters)) and set(letters) <= set(labels):
        readings["label"] = tuple(map(labels.index, letters))
    for at, (label, option) in enumerate(options.items()):
        if squeeze(gold) == squeeze(option) and (gold == option or "text" not in readings):
            readings["text"] = (at,)
        mark = _LABEL.match(gold)
        if mark and mark[1].upper() == label and squeeze(gold[mark.end() :]) == squeeze(option):
            readings["label"] = (at,)
    if index is not None and (at := cells.count(index, "the index") or 0) < len(labels):
        return readings if gold and readings.keys() & {"label"} else {"label": (at,)}
    for start in (0, 1) if re.fullmatch(r"\d\d?", gold) else ():
        if 0 <= int(gold) - start < len(labels):
            readings[f"position from {start}"] = (int(gold) - start,)
    if not (gold or readings or columns.has(row, "gold")):
        raise RowError(f"no answer column among {row.listing()}; name it with --column gold=NAME")
    if not readings:
        raise RowError(f"the answer {gold[:40]!r} is no letter, text or position of its choices")
    return readings


def present(questions: Sequence[Question]) -> tuple[list[tuple[str, str]], bool]:
    """Each question's whole text and gold, and whether options were shuffled."""
    rights = _right_positions(questions)
    telling = _order_tells(questions, rights)
    shown, shuffled = [], False
    for question, right in zip(questions, rights, strict=True):
        order = list(range(len(question.options)))
        in_text = "first" not in question.readings and _lists_its_options(question)
        movable = not (in_text or any(map(_NEEDS_ITS_PLACE.search, question.options)))
        if "first" in question.readings or (telling and movable):
            # A hash orders them alike in every Python, which random.shuffle does not promise.
            order.sort(key=lambda at: _lot(question.text, at))
            shuffled = True
        lines = [f"{ascii_uppercase[at]}. {question.options[was]}" for at, was in enumerate(order)]
        text = "\n\n".join([question.text, "\n".join(lines), INSTRUCTION])
        gold = ", ".join(sorted(ascii_uppercase[order.index(at)] for at in right))
        shown.append((question.text if in_text else text, gold))
    return shown, shuffled


def without_options(text: str) -> str:
    return text.rpartition("\n\nA. ")[0] if text.endswith(INSTRUCTION) else text


def lack_their_options(problems: Sequence[Problem]) -> bool:
    """Whether most golds are a letter that the problem's text never offers."""
    unanswerable = sum(
        problem.gold.answers[0] in tuple("ABCDEFGHIJ") and not re.search(r"\b[Bb]\b", problem.text)
        for problem in problems
    )
    return 2 * unanswerable > len(problems)


def _right_positions(questions: Sequence[Question]) -> list[tuple[int, ...]]:
    """A file spells all its golds in one way, so only a reading that fits every row counts."""
    if not questions:
        return []
    fitting = [way for way in questions[0].readings if all(way in q.readings for q in questions)]
    ways = ["label"] if "label" in fitting else fitting
    for question in questions:
        if len({question.readings[way] for way in ways}) > 1:
            raise ThinkworthError(
                f"{question.place}: the answer could be a choice's {' or its '.join(ways)}; write "
                "letters, or for positions from 0 pass --column gold_index=NAME"
            )
        if not (ways or question.readings.keys() & {"label", "text", "first"}):
            raise ThinkworthError(
                f"{question.place}: the answer is a position, unlike those of other rows; "
                "write letters"
            )
    return [q.readings[ways[0] if ways else next(iter(q.readings))] for q in questions]


def _order_tells(questions: Sequence[Question], rights: Sequence[tuple[int, ...]]) -> bool:
    """Whether nine in ten right options have one place, and chance would hardly put them there."""
    if not questions:
        return False
    ((place, count),) = Counter(rights).most_common(1)
    fewest = min(len(question.options) for question in questions)
    chance = (1 / fewest) ** (count if place == (0,) else count - 1)
    return count >= 0.9 * len(rights) and chance < 0.02


def _lists_its_options(question: Question) -> bool:
    text = squeeze(question.text)
    return all(
        re.search(rf"{letter}[).:、}}]{{1,3}}{re.escape(squeeze(option))}", text)
        for letter, option in zip(ascii_uppercase.lower(), question.options, strict=False)
    )


def _lot(text: str, position: int) -> bytes:
    return hashlib.sha256(f"{SHUFFLE_SEED}/{position}/{text}".encode()).digest()


def _parsed(cell: str) -> object:
    """A list or an object that a table holds as text."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    if re.search(r"['\"]\s+['\"]", cell) and "', '" not in cell:  # NumPy writes no commas
        cell = re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", cell)
    if len(listed := cells.items(cell)) > 1:
        return listed
    if len(parts := re.split(r"\s*[|;\n]\s*", cell.strip())) > 1:
        return parts
    raise RowError(f"the choices {cell[:40]!r} are no list; write them as JSON, or with | between")


def _in_columns(row: Row, columns: Columns) -> dict[str, Any]:
    """Options in columns such as option_a; also in A or opa, if the gold is a letter."""
    for names, is_usual in _lettered_columns(tuple(row.fields)):
        if is_usual or _LETTERS.fullmatch(str(columns.value(row, "gold")).strip()):
            return dict(zip(ascii_uppercase, map(row.get, names), strict=False))
    return {}


@lru_cache(maxsize=64)
def _lettered_columns(header: tuple[str, ...]) -> list[tuple[list[str], bool]]:
    """Each series of columns that may hold options, and whether its names say that it does."""
    usual = ("option_", "choice_", "option", "choice")
    others = (name[:-1] for name in header if name.endswith("a"))
    present, found = set(header), []
    for prefix in (*usual, *sorted(others, key=len)):
        for marks in (ascii_uppercase.lower(), map(str, range(1, 27))):
            names = [*takewhile(present.__contains__, (prefix + mark for mark in marks))]
            # A pair such as response_a and response_b is more often two things to compare.
            if len(names) >= (3 if prefix and prefix not in usual else 2):
                found.append((names, prefix in usual))
    return found
