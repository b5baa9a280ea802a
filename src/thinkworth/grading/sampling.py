"""The fixed points at which two formulas are compared.

Positive points alone would hide absolute values, so both signs are used. A step or a corner lies
near a constant of the formula, so points are put there too. Floors and parities get a run of
consecutive integers.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from thinkworth.grading import exact
from thinkworth.grading.exact import Point
from thinkworth.grading.expressions import Apply, Expr, Symbol, variables, walk
from thinkworth.grading.limits import Budget

_STEPPED = exact.INTEGER_FUNCTIONS | {"floor", "ceil", "sum", "prod"}
_SMOOTH = frozenset({"+", "*", "%", "call", "sin", "cos", "tan", "cot"})
_COUNTERS = frozenset("nmkjpqdNMK")
"""Names that stand for integers in a formula with floors or factorials."""
_RUN = 24
_MAX_LANDMARKS = 4


def points(expr: Expr, budget: Budget) -> Iterator[Point]:
    """The points for the variables of ``expr``: a single empty one if it has none."""
    names = sorted(variables(expr), key=lambda symbol: symbol.name)
    if not names:
        yield {}
        return
    varying = [node for node in walk(expr) if isinstance(node, Apply) and variables(node)]
    budget.spend(len(varying) * 20)
    stepped = any(node.op in _STEPPED for node in varying)
    smooth = all(map(_is_smooth, varying))
    landmarks = [] if smooth else _landmarks(varying, budget)
    for point in _scattered(names, landmarks, smooth=smooth):
        budget.spend(4 * len(names))
        yield {name: _rounded(name, x) for name, x in point.items()} if stepped else point
    if stepped or any(node.op == "^" and variables(node.args[1]) for node in varying):
        for point in _whole(names, landmarks if stepped else [], _RUN if stepped else 6):
            budget.spend(4 * len(names))
            yield point


def typical(expr: Expr) -> Point:
    """A point where the variables are large and in alphabetical order, so that n < 2n - 5."""
    return {name: Fraction(ord(name.name[0]) % 128 + 20) for name in variables(expr)}


def _scattered(names: list[Symbol], landmarks: list[int], *, smooth: bool) -> Iterator[Point]:
    for index, scale in enumerate((1, 8, 1, 8) if smooth else (1, 8, 1, 8, -1, -8)):
        drawn = [scale * _draw(name.name, index) for name in names]
        # Rising and then falling, so that each of x < y and x > y is met among positive points.
        ordered = drawn if smooth or index > 1 else sorted(drawn, reverse=bool(index))
        yield dict(zip(names, ordered, strict=True))
    if smooth:
        return
    far = 3 * max(landmarks, default=4)
    for index, name in enumerate(names):
        others = {other: 4 * _draw(other.name, 6 + index) for other in names}
        offset = _draw(name.name, 0)
        near = [landmark + offset for landmark in landmarks]
        for x in (-offset, far + offset, 2 * far + offset, -far - offset, *near):
            yield others | {name: x}


def _whole(names: list[Symbol], landmarks: list[int], run: int) -> Iterator[Point]:
    """Each variable in turn runs through small integers, and past every step that is in sight."""
    largest = max(landmarks, default=0)
    edges = {mark + shift for mark in landmarks for shift in (-1, 0, 1)}
    edges |= {largest - mark - shift for mark in landmarks for shift in (0, 1)}
    values = sorted({*range(1, max(run // len(names), 6) + 1), *(n for n in edges if n > 0)})
    for name in names:
        for value in values:
            others = {other: Fraction(math.ceil(9 * _draw(other.name, value))) for other in names}
            yield others | {name: Fraction(value)}


def _landmarks(varying: Sequence[Apply], budget: Budget) -> list[int]:
    """The largest constants in the formula, and their reciprocals, as whole numbers."""
    found = set()
    for constant in (arg for node in varying for arg in node.args if not variables(arg)):
        with suppress(ArithmeticError):
            value = exact.evaluate(constant, {}, budget)
            found |= {abs(value.numerator), value.denominator}
    return sorted(n for n in found if 1 < n < 2**128)[-_MAX_LANDMARKS:]


def _is_smooth(node: Apply) -> bool:
    """Whether the node has one formula everywhere, so that a few points settle it."""
    exponent = node.args[-1]
    whole_power = node.op == "^" and isinstance(exponent, Fraction) and exponent.denominator == 1
    return whole_power or node.op in _SMOOTH


def _rounded(name: Symbol, x: Fraction) -> Fraction:
    if name.name[0] not in _COUNTERS:
        return x
    return Fraction(math.ceil(x) if x > 0 else math.floor(x))


@lru_cache(maxsize=4_096)
def _draw(name: str, index: int) -> Fraction:
    """A fraction between 0 and 1 that looks random, and is the same on every machine."""
    seed = zlib.crc32(name.encode(errors="replace")) + 7919 * (index % 2**32)
    return Fraction(pow(seed, 5, 2**31 - 1) % 907 + 100, 1009)
