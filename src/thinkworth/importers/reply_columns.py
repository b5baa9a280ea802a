"""Choose among the columns of a row that could hold the reply or its trace."""

import re
from collections import Counter
from functools import lru_cache

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, Warn
from thinkworth.grading.verdict import grade_text
from thinkworth.records import Notice, Outcome, TraceState
from thinkworth.tasks import golds
from thinkworth.tasks.columns import VAGUE_NAMES, Columns, Conflict, flag
from thinkworth.tasks.conversations import problem_text
from thinkworth.thinking.markers import first_marker

_LOOKS_LIKE_REPLY = re.compile(
    r"(?!.*(?:gold|ref|expected|target|judge|grader))(?:\w+[._])?(?:response|generation|generated"
    r"|completion|reply|output|pred|predict|predicted|prediction|gen)s?(?:_text|_?\d+)?"
)
_MAX_EXTRACT_LENGTH = 60


def reply_column(row: Row, columns: Columns, prompt: object) -> str | None:
    """Return the column that holds a row's reply, and record any that contradicts it.

    Where one column holds another's text and more, such as the trace, the fuller one is the reply.
    """
    present = columns.present(row).get("response", [])
    used = next((name for name in present if row.first([name]) is not None), None)
    if used is None or "response" in columns.settled:
        return used
    unknown = [name for name in row.paths() if _looks_like_reply(name) and name not in present]
    for other in present[present.index(used) + 1 :] + unknown:
        ours, theirs = _first_text(row.get(used)), _first_text(row.get(other))
        is_prose = " " in theirs and ("boxed" in theirs or len(theirs) >= _MAX_EXTRACT_LENGTH)
        if not ours or (other in unknown and not is_prose) or _adds_nothing(theirs, ours, prompt):
            continue
        if ours in theirs and other in present:
            columns.stand_ins.add(used := other)
            continue
        if used in VAGUE_NAMES and other in present and other not in VAGUE_NAMES:
            used, other, ours, theirs = other, used, theirs, ours
            if _adds_nothing(theirs, ours, prompt):
                continue
        # A fuller text under an unknown name is only pointed out, since it may be anything.
        is_weaker = other in VAGUE_NAMES or other in unknown
        is_settled = ours in theirs or (is_weaker and used not in VAGUE_NAMES)
        conflict = Conflict(row.place, (ours, theirs), is_settled)
        columns.conflicts.setdefault(("response", used, other), conflict)
    return used


def trace_column(row: Row, columns: Columns) -> str | None:
    """Return the column that holds a row's trace, and record any that contradicts it."""
    names = []
    for name in columns.present(row).get("reasoning", ()):
        is_no_trace = cells.is_flag if name == "reasoning_content" else cells.is_setting
        if (cell := row.get(name)) and ("reasoning" in columns.settled or not is_no_trace(cell)):
            names.append(name)
    for other in names[1:]:
        ours, theirs = _first_text(row.get(names[0])), _first_text(row.get(other))
        if theirs not in ours:
            conflict = Conflict(row.place, (ours, theirs), names[0] not in VAGUE_NAMES)
            columns.conflicts.setdefault(("reasoning", names[0], other), conflict)
    return names[0] if names else None


def is_second_trace(row: Row, name: str, reply: object) -> bool:
    """Whether a reply has a trace of its own, and a column with a vague name holds another."""
    text = _first_text(reply)
    is_tagged = name in VAGUE_NAMES and first_marker(text) is not TraceState.UNKNOWN
    return is_tagged and _first_text(row.get(name)) not in text


class EchoCheck:
    """Notices a "gold" that no reply ever misses, since it may be the model's own answer."""

    _MISSES_TO_TRUST, _HITS_TO_SUSPECT, _HITS_PER_MISS = 5, 20, 50

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._outcomes: Counter[Outcome] = Counter()
        self._gold = ""
        self._is_confirmed = False
        """A second column has agreed with the gold."""
        self._conflicts: dict[tuple[str, str, str], Conflict] = {}
        self._agreement: Counter[tuple[str, bool]] = Counter()
        """How often each unused column has and has not been equal to the gold."""

    def add(self, row: Row, name: str, reply: object) -> None:
        is_trusted = name in golds.CERTAIN_NAMES or "gold" in self._columns.settled
        if is_trusted or self._outcomes[Outcome.WRONG] >= self._MISSES_TO_TRUST:
            return
        try:
            gold = golds.gold_of(row, row.get(name), lambda _: None)
        except RowError:  # the fault is named when the reply is converted
            return
        if not (gold and (text := _first_text(reply))):
            return
        self._gold = name
        self._outcomes[grade_text(text, gold).outcome] += 1
        for other in golds.rival_columns(row, self._columns, name):
            if other == "correct" and isinstance(reply, list):  # it counts the right replies
                continue
            if values := golds.disagreement(row, name, other):
                self._conflicts.setdefault(
                    ("gold", name, other), Conflict(row.place, values, False)
                )
            elif row.get(other) and not cells.is_flag(row.get(other)):
                self._is_confirmed = True
        for other, label in self._columns.labels(row).items():
            self._agreement[other, label in gold.answers] += 1

    def finish(self, warn: Warn) -> None:
        hits, misses = self._outcomes[Outcome.CORRECT], self._outcomes[Outcome.WRONG]
        if hits <= self._HITS_PER_MISS * misses:
            return
        self._columns.conflicts.update(self._conflicts)
        # The real gold would agree with the model's answers in most rows, but not in all.
        agreement = self._agreement
        likely = [n for n, _ in agreement if 0 < agreement[n, False] <= 3 * agreement[n, True]]
        is_suspect = bool(likely) or hits >= self._HITS_TO_SUSPECT
        if is_suspect and not (misses or self._is_confirmed or self._conflicts):
            message = (
                f"every reply agrees with the column {self._gold}; if that is the model's own "
                f"answer, name the gold with {flag('gold', next(iter(likely), 'NAME'))}"
            )
            warn(Notice("gold_echoes_replies", message))


@lru_cache(maxsize=4096)
def _looks_like_reply(name: str) -> bool:
    return bool(_LOOKS_LIKE_REPLY.fullmatch(name))


def _first_text(cell: object) -> str:
    first = cell[0] if isinstance(cell, list) and cell else cell
    return first.strip() if isinstance(first, str) else ""


def _adds_nothing(text: str, reply: str, prompt: object) -> bool:
    """Whether a text is a part of the reply, the answer extracted from it, or the prompt."""
    if text in reply:
        return True
    is_whole = len(reply) >= _MAX_EXTRACT_LENGTH or ("boxed" in reply and " " not in text)
    if is_whole and len(text) < _MAX_EXTRACT_LENGTH and "boxed" not in text:
        return True
    problem = "" if isinstance(prompt, dict) else problem_text(prompt)
    return len(problem) > 10 and problem in text and problem not in reply
