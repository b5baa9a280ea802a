"""The types that an answer can have, besides a bare expression."""

from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from thinkworth.grading.expressions import Expr


class Quantity(Struct, frozen=True):
    """``12 \\text{ km/h}``, ``\\$5``, ``40^\\circ``, ``7\\%``."""

    amount: Expr
    unit: tuple[str, ...]
    """The units in their standard spelling, such as ``("km", "h")``."""
    nouns: frozenset[str] = frozenset()
    """The things that it counts, such as "apple", if it has no unit."""
    unknown: str | None = None
    """A word after it that is neither a unit nor plainly a noun, and so may change its value."""


class Relation(Struct, frozen=True):
    """A chain such as ``1 < x \\le 4`` or ``x = 2 + 3 = 5``, with one more operand than signs."""

    operands: "tuple[Value, ...]"
    signs: tuple[str, ...]


class Bracketed(Struct, frozen=True):
    """A tuple or an interval. ``(1, 2)`` is either, and the other side of a comparison decides."""

    brackets: str
    items: "tuple[Value, ...]"


class Joint(StrEnum):
    """The word or sign that joins the items of a collection."""

    COMMA = ","
    AND = "and"
    OR = "or"
    BRACES = "{}"


class Collection(Struct, frozen=True):
    """A set or a bare list. Order does not count."""

    items: "tuple[Value, ...]"
    joint: Joint


class SetOperation(Struct, frozen=True):
    """A union (``∪``), intersection (``∩``) or difference (``∖``)."""

    op: str
    operands: "tuple[Value, ...]"


class Matrix(Struct, frozen=True):
    rows: tuple[tuple[Expr, ...], ...]


class Ratio(Struct, frozen=True):
    parts: tuple[Expr, ...]


class Clock(Struct, frozen=True):
    """A time of day: hours, minutes and, if written, seconds."""

    parts: tuple[int, ...]
    meridiem: str | None


class Numeral(Struct, frozen=True):
    """Digits in a stated base, with their sign and point."""

    digits: str
    base: int


class Choice(Struct, frozen=True):
    """An option's letter, and the value written beside it."""

    letter: str
    value: "Value | None"


class Word(Struct, frozen=True):
    """A name or a few words, in lower case."""

    text: str


class Conditional(Struct, frozen=True):
    """A value with a proviso: ``2k \\text{ for odd } k``."""

    value: "Value"
    terms: tuple[str, ...]
    """The tokens of the proviso that restrict anything."""


Value: TypeAlias = (
    Expr
    | Quantity
    | Relation
    | Bracketed
    | Collection
    | SetOperation
    | Matrix
    | Ratio
    | Clock
    | Numeral
    | Choice
    | Word
    | Conditional
)
