"""Match written numbers, and compute their exact values."""

import re
from fractions import Fraction

from thinkworth.grading.expressions import Expr, multiply, power
from thinkworth.grading.limits import UnreadableError

_THIN = r"(?:\{,\}|,\\!\s?|\\[,; ]|[ ~\u00a0\u2009\u202f])"
_ALWAYS_GROUPED = rf"[1-9]\d{{0,2}}(?:{_THIN}\d{{3}})+(?![\d/])"
_COMMA_GROUPED = r"(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)"
_DOT = r"\\dot ?(?:\{\d\}|\d)"
_REPEAT = rf"\\(?:overline|bar)\s*(?:\{{\d+\}}|\d)|\(\d+\)|{_DOT}(?:\d*{_DOT})?"
_DECIMALS = rf"\.(?:\d*(?:{_REPEAT})|\d+(?:\s*(?:\.\.\.|…|\\[lc]?dots))?)"
_PARTS = re.compile(r"([^.]*)\.?(\d*)(.*)", re.DOTALL)
_NOT_DIGITS = re.compile(r"\D")
# Python refuses to convert more digits than a limit that can be set as low as 640.
_CHUNK = 600


def number_pattern(*, grouped: bool) -> str:
    """Match one number. A bare comma marks thousands if ``grouped``, or before a 0 as in 1,000."""
    commas = _COMMA_GROUPED if grouped else rf"(?=\d{{1,3}},0){_COMMA_GROUPED}"
    whole = rf"{_ALWAYS_GROUPED}|{commas}|\d+"
    return rf"(?:(?:{whole})(?:{_DECIMALS})?|{_DECIMALS})(?:[eE][-+]?\d{{1,9}}(?![\d.]))?"


def read_number(text: str) -> Expr:
    """Return the value of a match of ``number_pattern``."""
    if text.isdecimal():
        return Fraction(_integer(text))
    if scientific := re.fullmatch(r"(.+)[eE]([-+]?\d+)", text, re.DOTALL):
        mantissa, exponent = scientific.groups()
        return multiply(read_number(mantissa), power(Fraction(10), Fraction(exponent)))
    ((whole, decimals, rest),) = _PARTS.findall(text)[:1]
    period = _NOT_DIGITS.sub("", rest)
    if rest and not period:
        period = _period(decimals)
    value = Fraction(_integer(_NOT_DIGITS.sub("", whole) + decimals))
    if period:
        value += Fraction(_integer(period), 10 ** len(period) - 1)
    scale: int = 10 ** len(decimals)
    return value / scale


def standard_digits(digits: str) -> str:
    """Return a based numeral's digits without its leading and trailing zeros."""
    whole, _, decimals = digits.upper().partition(".")
    return f"{whole.lstrip('0') or '0'}.{decimals.rstrip('0')}".removesuffix(".")


def small_integer(text: str) -> int:
    """Read a base, or a part of a time."""
    if not text.isdecimal() or len(text) > 4:
        raise UnreadableError(f"{text[:20]!r} is not a small whole number")
    return int(text)


def _period(decimals: str) -> str:
    """Return the digits that repeat in 0.1666..., or nothing if no pattern shows."""
    for length in range(1, 13):
        period = decimals[-length:]
        if decimals.endswith(period * (3 if length == 1 else 2)):
            return period
    return ""


def _integer(digits: str) -> int:
    if len(digits) <= _CHUNK:
        return int(digits or "0")
    half = len(digits) // 2
    scale: int = 10**half
    return _integer(digits[:-half]) * scale + _integer(digits[-half:])
