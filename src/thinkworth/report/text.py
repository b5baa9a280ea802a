"""Put text into words, and keep text from models and files from acting on whatever shows it."""

import re
from collections.abc import Iterable

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out escape codes and the like, so that they are seen and not obeyed."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def never_formula(cell: str) -> str:
    """Spreadsheets run a cell that starts with one of these signs, unless an apostrophe leads."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if runs and not re.fullmatch(r"-\d+(\.\d+)?", cell) else cell


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def listed(names: Iterable[str]) -> str:
    """Return ``a, b and c``."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def sentence(text: str) -> str:
    """Give a message its capital and its full stop. A name at its start keeps its case."""
    starts_with_word = re.match(r"[a-z]+ (?!\()", text)
    text = text[0].upper() + text[1:] if starts_with_word else text
    return text if text.endswith((".", "?")) else f"{text}."
