"""Read the commonest answers without the parser: ``-3.5``, ``\\frac{2}{7}``, ``\\$18``."""

import re
from fractions import Fraction
from functools import lru_cache

from msgspec.structs import replace

from thinkworth.grading.limits import Budget, UndecidedError
from thinkworth.grading.parse.parser import parse
from thinkworth.grading.parse.tokens import tokenize
from thinkworth.grading.values import Quantity

_PLAIN = re.compile(
    r"(?P<money>\\\$)?(?P<sign>-?)"
    r"(?:(?P<whole>\d{1,99}|[1-9]\d{0,2}(?:(?:,\\!|\{,\}|,(?=0))\d{3}){1,9})"
    r"(?:\.(?P<decimals>\d{1,99}))?"
    r"|\\d?frac\{(?P<top>\d{1,99})\}\{(?P<bottom>[1-9]\d{0,99})\})"
    r"(?(money)|(?:(?P<suffix>\^\\circ|\\%)|(?: ?\\[ ,])? ?\\text\{ ?(?P<word>[a-z]{4,20})\})?)"
)
_UNITS = {r"\$": "$", r"^\circ": "°", r"\%": "%"}
_GROUPING = str.maketrans("", "", r",\!{}")
_SAMPLE = Fraction(97)


def read_plain(text: str) -> Fraction | Quantity | None:
    """Return what the parser would make of a plain number, or ``None`` for any other text."""
    match = _PLAIN.fullmatch(text)
    if match is None:
        return None
    money, sign, whole, decimals, top, bottom, suffix, word = match.groups("")
    if decimals:
        value = Fraction(int(sign + whole.translate(_GROUPING) + decimals), 10 ** len(decimals))
    elif whole:
        value = Fraction(int(sign + whole.translate(_GROUPING)))
    else:
        value = Fraction(int(sign + top), int(bottom))
    if word:
        counted = _quantity_of(word)
        return replace(counted, amount=value) if counted else None
    return Quantity(value, (_UNITS[money or suffix],)) if money or suffix else value


@lru_cache(maxsize=1_024)
def _quantity_of(word: str) -> Quantity | None:
    """Parse a sample number followed by the word, if the word is only a unit or a noun."""
    try:
        value = parse(tokenize(rf"{_SAMPLE} \text{{{word}}}", grouped=True), Budget())
    except UndecidedError:
        return None
    harmless = isinstance(value, Quantity) and value.amount == _SAMPLE and not value.unknown
    return value if harmless and isinstance(value, Quantity) else None
