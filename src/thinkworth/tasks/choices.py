"""Multiple choice: show a problem's options under letters, and make its gold the right letter."""

import contextlib
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase
from typing import Any, NamedTuple

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells
from thinkworth.files.row import Row, RowError
from thinkworth.records import Gold, Problem, squeeze
from thinkworth.tasks.columns import Columns, flag

SHUFFLE_SEED = 0
"""It is the same for every run, so that any two runs are asked the same questions."""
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


def options_of(row: Row, columns: Columns, *, lettered: bool) -> dict[str, str] | None:
    """Return a row's options by their labels, in the file's order.

    With ``lettered``, columns such as A to D are options even where the gold is not a letter.
    """
    if "choices" in columns.absent:
        return None
    cell = columns.value(row, "choices")
    if isinstance(cell, str):
        cell = _parse_options(cell)
    if isinstance(cell, dict) and isinstance(cell.get("text"), list):  # ARC's layout
        cell = dict(zip(cell.get("label") or ascii_uppercase, cell["text"], strict=False))
    elif isinstance(cell, dict) and not all(len(str(label)) == 1 for label in cell):
        cell = None  # settings that happen to be named options
    elif isinstance(cell, list):
        texts = [item.get("text") if isinstance(item, dict) else item for item in cell]
        if len(texts) > len(ascii_uppercase):
            raise RowError(f"it has {len(texts)} choices, and there are 26 letters")
        cell = dict(zip(ascii_uppercase, texts, strict=False))
    labelled = cell if isinstance(cell, dict) else _in_columns(row, columns, lettered)
    if not (labelled or "choices" in columns.chosen):
        return None
    options = {str(k).upper(): (cells.text(v) or "").strip() for k, v in labelled.items()}
    options = {label: text for label, text in options.items() if text}
    prefixes = {label: _LABEL.match(text) for label, text in options.items()}
    if all(prefix and prefix[1].upper() == label for label, prefix in prefixes.items()):
        options = {label: _LABEL.sub("", text, count=1) for label, text in options.items()}
    if len(options) < 2 and isinstance(cell, str | list | dict) and "choices" in columns.chosen:
        raise RowError("its choices are not a list of two or more")
    return options if len(options) > 1 else None


def has_lettered_options(rows: Sequence[Row], columns: Columns) -> bool:
    """Whether a file's columns such as A to D hold options, and not a problem's variables.

    They do if most golds name one of them, by letter, text or position, or if there are no golds.
    """
    fitting = 0
    for row in rows:
        with contextlib.suppress(RowError):
            if len(options := _in_columns(row, columns, lettered=True)) > 2:
                texts = {label: cells.text(cell) or "" for label, cell in options.items()}
                readings_of(row, columns, columns.value(row, "gold"), texts)
                fitting += 1
    return 2 * fitting > len(rows)


def question_of(
    row: Row, columns: Columns, text: str, gold: object, *, lettered: bool
) -> Question | None:
    """Read a row as a multiple-choice question, if it has options."""
    if wrong_names := [name for name in row.fields if _WRONG_OPTION.fullmatch(name)]:
        # GPQA and SciQ give the wrong options apart from the answer.
        wrong = (option for name in wrong_names for option in cells.items(row.fields[name]))
        right, *others = ((cells.text(cell) or "").strip() for cell in (gold, *wrong))
        if not right:
            raise RowError("the answer is empty")
        return Question(row.place, text, [right, *filter(None, others)], {"first": (0,)})
    if (options := options_of(row, columns, lettered=lettered)) is None:
        return None
    return Question(row.place, text, [*options.values()], readings_of(row, columns, gold, options))


def readings_of(
    row: Row, columns: Columns, cell: object, options: dict[str, str]
) -> dict[str, tuple[int, ...]]:
    """Return the positions of the right options, for each way of reading the gold in ``cell``."""
    index = None if "gold" in columns.chosen else columns.value(row, "gold_index")
    gold = ", ".join(cells.label(item) or "" for item in cells.items(cell))
    if "gold_index" in columns.chosen:
        gold = ""
    if not gold and index is None:
        return {}
    labels, readings = list(options), {}
    match = _LETTERS.fullmatch(gold)
    letters = re.findall("[A-Z]", match[0].upper()) if match else [gold]
    if letters == sorted(set(letters)) and set(letters) <= set(labels):
        readings["label"] = tuple(map(labels.index, letters))
    for at, (label, option) in enumerate(options.items()):
        if squeeze(gold) == squeeze(option) and (gold == option or "text" not in readings):
            readings["text"] = (at,)
        prefix = _LABEL.match(gold)
        has_label = prefix and prefix[1].upper() == label
        if has_label and squeeze(_LABEL.sub("", gold, count=1)) == squeeze(option):
            readings["label"] = (at,)
    if index is not None and (at := cells.count(index, "the index") or 0) < len(labels):
        return readings if gold and readings.keys() & {"label"} else {"label": (at,)}
    for start in (0, 1):
        if gold.isdecimal() and len(gold) <= 2 and 0 <= int(gold) - start < len(labels):
            readings[f"position from {start}"] = (int(gold) - start,)
    if not readings:
        raise RowError(f"the answer {gold[:40]!r} is no letter, text or position of its choices")
    return readings


def with_options(gold: Gold | None, cell: object, row: Row, columns: Columns) -> Gold | None:
    """Give the gold of an imported reply its options, and its letter if ``cell`` is not one."""
    try:
        options = options_of(row, columns, lettered=row.fields.keys() >= set("abcd"))
        readings = readings_of(row, columns, cell, options) if options else {}
    except RowError:  # the column holds something else, and the gold stands
        return gold
    if not (options and readings):
        return gold
    letters = {way: tuple(ascii_uppercase[at] for at in each) for way, each in readings.items()}
    texts = tuple(options.values())
    if "label" in letters:
        if gold is None or "gold_index" in columns.chosen or gold.answers[0].isdigit():
            gold = Gold(letters["label"])
        return replace(gold, options=texts)
    if gold and "text" in letters:
        return replace(gold, answers=(*gold.answers, *letters["text"]), options=texts)
    columns.needs.setdefault(
        "gold_index",
        f"{row.place}: the gold is a position among the choices; pass {flag('gold_index')} if "
        f"it counts from 0, write letters if not, or pass {flag('choices', 'none')}",
    )
    return gold


def present(questions: Sequence[Question]) -> tuple[list[tuple[str, Gold | None]], bool]:
    """Return each question's whole text and its gold, and whether any options were shuffled."""
    rights = _right_positions(questions)
    order_is_a_hint = _order_is_a_hint(questions, rights)
    shown, shuffled = [], False
    for question, right in zip(questions, rights, strict=True):
        order = list(range(len(question.options)))
        in_text = "first" not in question.readings and _lists_its_options(question)
        movable = not (in_text or any(map(_NEEDS_ITS_PLACE.search, question.options)))
        if "first" in question.readings or (order_is_a_hint and movable):
            # A hash gives the same order in every Python, which random.shuffle does not promise.
            order.sort(key=lambda at: _shuffle_key(question.text, at))
            shuffled = True
        options = tuple(question.options[at] for at in order)
        lines = [f"{ascii_uppercase[at]}. {option}" for at, option in enumerate(options)]
        text = "\n\n".join([question.text, "\n".join(lines), INSTRUCTION])
        letters = ", ".join(sorted(ascii_uppercase[order.index(at)] for at in right))
        gold = Gold((letters,), options=options) if right else None
        shown.append((question.text if in_text else text, gold))
    return shown, shuffled


def without_options(text: str) -> str:
    return text.rpartition("\n\nA. ")[0] if text.endswith(INSTRUCTION) else text


def lack_their_options(problems: Sequence[Problem]) -> bool:
    """Whether most golds are a letter that the problem's text never offers."""
    texts = (p.text for p in problems if p.gold and p.gold.answers[0] in tuple("ABCDEFGHIJ"))
    unanswerable = sum(not re.search(r"\b[Bb]\b", text) for text in texts)
    return 2 * unanswerable > len(problems)


def _right_positions(questions: Sequence[Question]) -> list[tuple[int, ...]]:
    """A file spells all its golds in one way, so only a reading that fits every row counts."""
    answered = [question for question in questions if question.readings]
    if not answered:
        return [()] * len(questions)
    fitting = [way for way in answered[0].readings if all(way in q.readings for q in answered)]
    ways = ["label"] if "label" in fitting else fitting
    for question in questions:
        if not question.readings:
            raise ThinkworthError(f"{question.place}: the answer is empty")
        if len({question.readings[way] for way in ways}) > 1:
            raise ThinkworthError(
                f"{question.place}: the answer could be a choice's {' or its '.join(ways)}; write "
                f"letters, or for positions from 0 pass {flag('gold_index')}"
            )
        if not (ways or question.readings.keys() & {"label", "text", "first"}):
            raise ThinkworthError(
                f"{question.place}: the answer is a position, unlike those of other rows; "
                "write letters"
            )
    return [q.readings[ways[0] if ways else next(iter(q.readings))] for q in questions]


def _order_is_a_hint(questions: Sequence[Question], rights: Sequence[tuple[int, ...]]) -> bool:
    """Whether nine in ten right options have one place, and chance would hardly put them there."""
    if not any(rights):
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


def _shuffle_key(text: str, position: int) -> bytes:
    return hashlib.sha256(f"{SHUFFLE_SEED}/{position}/{text}".encode()).digest()


def _parse_options(cell: str) -> object:
    """Read the options that a table's cell holds as text."""
    if re.search(r"['\"]\s+['\"]", cell) and not re.search(r"['\"], ?['\"]", cell):
        # NumPy prints a list without commas.
        cell = re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", cell)
    if (parsed := cells.parse(cell)) is not None:
        return parsed
    if len(parts := re.split(r"\s*[|;\n]\s*", cell.strip())) > 1:
        return parts
    raise RowError(f"the choices {cell[:40]!r} are no list; write them as JSON, or with | between")


def _in_columns(row: Row, columns: Columns, lettered: bool) -> dict[str, Any]:
    """Return the options in columns such as option_a, A or opa."""
    for names, is_usual in _lettered_columns(tuple(row.fields)):
        if is_usual or lettered or _LETTERS.fullmatch(str(columns.value(row, "gold")).strip()):
            return dict(zip(ascii_uppercase, map(row.get, names), strict=False))
    return {}


@lru_cache(maxsize=64)
def _lettered_columns(header: tuple[str, ...]) -> list[tuple[list[str], bool]]:
    """Find each series of columns that may hold options, and whether its names say that it does."""
    usual = ("option_", "choice_", "option", "choice")
    others = (name[:-1] for name in header if name.endswith("a"))
    present, found = set(header), []
    for prefix in (*usual, *sorted(others, key=len)):
        for suffixes in (ascii_uppercase.lower(), map(str, range(1, 27))):
            names = [*takewhile(present.__contains__, (prefix + end for end in suffixes))]
            # A pair such as response_a and response_b is more often two things to compare.
            if len(names) >= (3 if prefix and prefix not in usual else 2):
                found.append((names, prefix in usual))
    return found
