"""The expression trees into which numbers and formulas are parsed.

There is no subtraction, division or root. ``1 - \\sqrt{x}`` is

    Apply("+", (1, Apply("*", (-1, Apply("^", (Symbol("x"), 1/2))))))
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import TypeAlias

from msgspec import Struct


class Symbol(Struct, frozen=True):
    """A variable, or one of ``CONSTANTS``."""

    name: str


class Apply(Struct, frozen=True):
    """An operator or function and its arguments.

    ``call`` applies a function that is only a name, its first argument, as in ``f(x)``.
    ``sum`` and ``prod`` take an index, two bounds and a body.
    """

    op: str
    args: "tuple[Expr, ...]"


# Fraction comes last, as isinstance is many times slower to rule out an abstract base class.
Expr: TypeAlias = Symbol | Apply | Fraction

ZERO, ONE, MINUS_ONE, HALF = Fraction(0), Fraction(1), Fraction(-1), Fraction(1, 2)
PI, E, INFINITY = Symbol("π"), Symbol("e"), Symbol("∞")
# Where e or i is meant as a variable, an identity in it still holds at the constant's value.
CONSTANTS = frozenset({PI, E, Symbol("i"), INFINITY})
_NO_SYMBOLS: frozenset[Symbol] = frozenset()


def add(*terms: Expr) -> Expr:
    return terms[0] if len(terms) == 1 else Apply("+", terms)


def multiply(*factors: Expr) -> Expr:
    return factors[0] if len(factors) == 1 else Apply("*", factors)


def power(base: Expr, exponent: Expr) -> Expr:
    return Apply("^", (base, exponent))


def negate(expr: Expr) -> Expr:
    return -expr if isinstance(expr, Fraction) else multiply(MINUS_ONE, expr)


def subtract(left: Expr, right: Expr) -> Expr:
    return add(left, negate(right))


def divide(top: Expr, bottom: Expr) -> Expr:
    if isinstance(top, Fraction) and isinstance(bottom, Fraction) and bottom:
        return top / bottom
    return multiply(top, power(bottom, MINUS_ONE))


def walk(expr: Expr) -> Iterator[Expr]:
    """Yield every node of the tree."""
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Apply):
            pending.extend(node.args)


def variables(expr: Expr) -> frozenset[Symbol]:
    """Return the symbols that need a value, which excludes indices and the names of functions."""
    if isinstance(expr, Apply):
        if expr.op in ("sum", "prod"):
            index, low, high, body = expr.args
            return variables(low) | variables(high) | (variables(body) - {index})
        return _NO_SYMBOLS.union(*map(variables, expr.args[expr.op == "call" :]))
    return frozenset({expr}) if isinstance(expr, Symbol) and expr not in CONSTANTS else _NO_SYMBOLS


def substitute(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    if isinstance(expr, Apply):
        return Apply(expr.op, tuple(substitute(arg, values) for arg in expr.args))
    return values.get(expr, expr) if isinstance(expr, Symbol) else expr
