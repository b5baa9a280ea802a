"""Keep text from models, servers and files from acting on whatever shows it."""

import re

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
