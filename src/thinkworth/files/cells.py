"""Turn a cell into the value that its author meant, or say why that cannot be known."""

import ast
import contextlib
import json
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits

# In JSON, a lone backslash before b, f, n, r or t is a control character, not a LaTeX command.
_LOST_BACKSLASH = re.compile(
    r"[\b\f](?=[a-z])"
    r"|\t(?=ext(?:[a-z]{2})?\s*\{|frac|imes\b|heta|riangle|an[\s(^\\{]|herefore|ilde|au\b)"
    r"|\r(?=ight|floor|ceil|angle|ho\b|m\{)"
    r"|\n(?=eq\b|eq\d|abla\b|otin\b|mid\b)"
)
_COMMAND = {"\b": r"\b", "\f": r"\f", "\t": r"\t", "\r": r"\r", "\n": r"\n"}

_WHOLE = re.compile(r"(\d+)[.,]0+")
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")

_TRUE = {"true", "1", "1.0", "1,0", "yes", "y", "c", "correct", "wahr", "vrai"}
_FALSE = {"false", "0", "0.0", "0,0", "no", "n", "i", "p", "incorrect", "wrong", "falsch", "faux"}
_UNKNOWN = {"", "none", "null", "nan", "na", "n/a", "#n/a", "-"}
_SETTING = re.compile(
    r"\s*(?:[-=:\w]{1,50}"
    r"|(?:no|non|with|without|extended) ?(?:think|reason)ing"
    r"|\{[\"'][^\n]{1,99}\})\s*",
    re.IGNORECASE | re.ASCII,
)


class RowError(ThinkworthError):
    """One row cannot be used. Whoever catches this adds the row's place."""


class CutText(str):
    """A text that fills a spreadsheet's cell to the last character, and so has been cut."""

    CAUSE = "Excel cut a cell at its limit of 32,767 characters; use JSON Lines or Parquet"


def text(value: object) -> str | None:
    """Return prose or LaTeX as it came. The number ``25.0`` becomes ``"25"``."""
    match value:
        case None:
            return None
        case CutText():
            raise RowError(CutText.CAUSE)
        case str():
            return whole_characters(value)
        case bool():
            return str(value)
        case float() if math.isnan(value):
            return None
        case float():
            return format(Decimal(f"{value:.15g}"), "f")
        case int() | Decimal():
            return str(value)
    raise RowError(f"expected text, not a {type(value).__name__}")


def with_backslashes(latex: str) -> str:
    """Restore LaTeX commands that JSON read as control characters. It is unsafe for prose."""
    return _LOST_BACKSLASH.sub(lambda match: _COMMAND[match[0]], latex)


def whole_characters(value: str) -> str:
    """Replace half of a surrogate pair, which JSON can spell and UTF-8 cannot store."""
    if value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def label(value: object) -> str | None:
    """Read an id or a name. A spreadsheet's ``7.0`` is ``"7"``."""
    if value is None or type(value) is int:
        return None if value is None else str(value)
    spelled = (text(value) or "").strip()
    whole = _WHOLE.fullmatch(spelled)
    return whole[1] if whole else spelled or None


def count(value: object, what: str) -> int | None:
    """Read a whole number that is not negative. An empty cell gives ``None``."""
    if value is None or (type(value) is int and value >= 0):
        return value
    spelled = (text(value) or "").strip()
    if spelled.lower() in _UNKNOWN:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}(?:[,.'’\s]\d{3})+(?:[.,]0{1,2})?", spelled):
        spelled = re.sub(r"[,.'’\s](?=\d{3})", "", spelled)
    if re.fullmatch(r"\+?\d{1,12}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?", spelled):
        exact = Decimal(spelled.replace(",", "."))
        if exact == int(exact) < 10**12:
            return int(exact)
    raise RowError(f"{what} must be a whole number, not {spelled[:40]!r}")


def truth(value: object, what: str) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    spelled = (text(value) or "").strip().lower()
    if spelled in _UNKNOWN:
        return None
    if spelled in _TRUE or spelled in _FALSE:
        return spelled in _TRUE
    raise RowError(f"{what} must be true or false, not {spelled[:40]!r}")


def is_flag(value: object) -> bool:
    """Whether a cell says no more than yes, no or unknown."""
    return len(spelled := str(value).strip()) < 10 and spelled.lower() in _TRUE | _FALSE | _UNKNOWN


def is_setting(value: object) -> bool:
    """Whether a column such as ``thinking`` says how thinking was set, and is not the trace."""
    if isinstance(value, str):
        return is_flag(value) or bool(_SETTING.fullmatch(value))
    return isinstance(value, int | float | dict)


def name(value: object) -> str | None:
    """Read a label that groups rows. Both Unicode spellings of an accent give the same one."""
    spelled = label(value)
    return spelled and unicodedata.normalize("NFC", spelled)


def number(value: object, what: str, delimiter: str | None = None) -> float | None:
    if isinstance(value, float) and not math.isnan(value):
        return value
    spelled = (text(value) or "").strip().replace("−", "-")
    if _ONE_GROUP.fullmatch(spelled):
        # Files separated by semicolons come from countries that write a decimal comma.
        if "," in spelled and delimiter != ";":
            whole, decimal = re.sub("[.,]", "", spelled), f"{spelled.replace(',', '.')}0"
            raise RowError(f"{what} {spelled!r} is ambiguous: write {whole} or {decimal}")
    elif grouped := _GROUPED.fullmatch(spelled):
        spelled = spelled.replace(grouped[1], "")
    try:
        return None if spelled.lower() in _UNKNOWN else float(spelled.replace(",", "."))
    except ValueError:
        raise RowError(f"{what} must be a number, not {spelled[:40]!r}") from None


def parse(cell: str) -> object:
    """Read a list or an object that a table's cell spells in JSON or as Python prints it.

    Any other text gives ``None``.
    """
    if not (cell.startswith(("[", "{")) and cell.endswith(("]", "}"))):
        return None
    commas = cell.count(",")
    for read, limit in (
        (json.loads, limits.MAX_JSON_COMMAS),
        (ast.literal_eval, limits.MAX_PYTHON_COMMAS),
    ):
        if commas > limit:
            raise RowError(
                f"a list in a cell is past the limit of {limit:,} commas; use JSON Lines"
            )
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return read(cell)
    return None


def as_list(value: object) -> list[Any] | None:
    """Return a list, also one that a table's cell holds as text, or else ``None``."""
    parsed = parse(value) if type(value) is str else value
    return list(parsed) if isinstance(parsed, list | tuple) else None


def items(value: object) -> list[object]:
    """Return a list's items, or else the value alone. The text ``[1, 2]`` is an interval."""
    is_value = isinstance(value, str) and not (
        value.startswith(("['", '["')) and value.endswith(("']", '"]'))
    )
    return [value] if is_value or (parts := as_list(value)) is None else parts
