"""Parse answers that are not maths: times of day, dates, names and stock phrases."""

from thinkworth.grading.parse.atoms import EMPTY, REALS
from thinkworth.grading.parse.cursor import Cursor
from thinkworth.grading.parse.tokens import Kind
from thinkworth.grading.values import Clock, Value, Word
from thinkworth.grading.vocabulary import CONCLUSIONS, word_set

_MAX_WORDS = 3
_ENDS = word_set(", ; and or ⦄") | {""}
_MONTHS = word_set("""
    january february march april may june july august september october november december
""")
_NOTHING = "none, empty, empty set, no solution, no solutions, no real solution, no real solutions"
_PHRASES: dict[str, Value] = {
    **dict.fromkeys(_NOTHING.split(", "), EMPTY),
    **dict.fromkeys(("all real numbers", "all reals"), REALS),
    "dne": Word("does not exist"),
    "grey": Word("gray"),
    "noon": Clock((12, 0), "pm"),
    "midnight": Clock((12, 0), "am"),
}


def read_words(cursor: Cursor) -> Value | None:
    """Read a list item that is a few words or a date. The cursor moves only if there is one."""
    if cursor.token.kind is not Kind.WORD and cursor.peek(1).text not in ("is", "wins"):
        return None
    words: list[str] = []
    while (token := cursor.peek(len(words))).text not in _ENDS:
        day = token.text.isdecimal() and len(words) == 1 and words[0] in _MONTHS
        if len(words) == _MAX_WORDS or not (day or token.kind in (Kind.WORD, Kind.LETTER)):
            return None
        words.append(token.text.lower())
    # "So" and "the graph is" lead up to a value.
    if not words or words[0] in CONCLUSIONS or ("is" in words and cursor.token.kind is Kind.WORD):
        return None
    cursor.seek(cursor.position + len(words))
    text = " ".join(words)
    return _PHRASES.get(text, Word(text))


def read_clock(cursor: Cursor) -> Clock | None:
    """Read ``7:45``, ``4:51:06 pm`` or ``9 am``. The cursor moves only if there is a time."""
    hour = cursor.token.text
    if not (hour.isdecimal() and len(hour) <= 2 and int(hour) <= 24):
        return None
    parts, length = [int(hour)], 1
    while cursor.peek(length).text == ":":
        part = cursor.peek(length + 1).text
        if not (part.isdecimal() and len(part) == 2 and int(part) < 60) or len(parts) == 3:
            return None
        parts.append(int(part))
        length += 2
    following = cursor.peek(length)
    if following.kind is Kind.WORD and following.text in ("am", "pm"):
        cursor.seek(cursor.position + length + 1)
        return Clock(tuple(parts) if parts[1:] else (parts[0], 0), following.text)
    if len(parts) == 1:
        return None
    cursor.seek(cursor.position + length)
    return Clock(tuple(parts), None)
