"""Choose the fixed points at which two formulas are compared.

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

from thinkworth.grading.compare import exact
from thinkworth.grading.compare.exact import Valuation
from thinkworth.grading.expressions import CONSTANTS, ONE, Apply, E, Expr, Symbol, variables, walk
from thinkworth.grading.limits import Budget

_STEPPED = exact.INTEGER_FUNCTIONS | {"floor", "ceil", "sum", "prod"}
_SMOOTH = frozenset({"+", "*", "%", "call", "sin", "cos", "tan", "cot"})
_COUNTERS = frozenset("nmkjpqdNMK")
"""Names that stand for integers in a formula with floors or factorials."""
_RUN, _SHORT_RUN = 24, 6
_RUN_NODES = 1_600
"""The limit on the length of a run of integers times the number of nodes in the formula."""
_MAX_LANDMARKS = 4


def points(expr: Expr, budget: Budget) -> Iterator[Valuation]:
    """Yield values for the variables of ``expr``."""
    names = sorted(variables(expr), key=lambda symbol: symbol.name)
    size = sum(1 for _ in walk(expr))
    budget.spend(8 * size)
    varying: list[Apply] = []
    constants: list[Expr] = []
    _sort_parts(expr, varying, constants)
    rough = [node for node in varying if not _is_smooth(node)]
    stepped = any(node.op in _STEPPED for node in rough)
    landmarks = _landmarks(constants, budget) if rough else []
    for point in _fractional_points(names, landmarks, smooth=not rough):
        budget.spend(4 * len(names))
        yield {name: _round_if_counter(name, x) for name, x in point.items()} if stepped else point
    floors = [node.args[0] for node in rough if node.op in ("floor", "ceil")]
    if stepped:
        # Floors alone are cheap to evaluate, so they can be given a whole period.
        period = 0
        if len(floors) == len(rough):
            period = min(max(landmarks, default=0) + 1, _RUN_NODES // size)
        run = max(max(period, _RUN) // len(names), _SHORT_RUN)
        near = {landmark + shift for landmark in landmarks for shift in (-1, 0, 1)}
        yield from _integer_points(names, sorted({*range(1, run + 1), *near}), floors, budget)
    elif any(node.op == "^" and not isinstance(node.args[1], Fraction) for node in rough):
        yield from _integer_points(names, range(1, _SHORT_RUN + 1), [], budget)


def typical(expr: Expr) -> Valuation:
    """Return a point where the variables are large and in alphabetical order, so n < 2n - 5."""
    return {name: Fraction(ord(name.name[0]) % 128 + 20) for name in variables(expr)}


def _sort_parts(expr: Expr, varying: list[Apply], constants: list[Expr]) -> bool:
    """Collect the operations on variables and their constant operands, and say if any varies."""
    if not isinstance(expr, Apply):
        return isinstance(expr, Symbol) and expr not in CONSTANTS
    fixed = [arg for arg in expr.args if not _sort_parts(arg, varying, constants)]
    if len(fixed) == len(expr.args):
        return False
    varying.append(expr)
    constants += fixed
    return True


def _fractional_points(
    names: list[Symbol], landmarks: list[int], *, smooth: bool
) -> Iterator[Valuation]:
    for index, scale in enumerate((1, 8, 1, 8) if smooth else (1, 8, 1, 8, -1, -8)):
        drawn = [scale * _draw(name.name, index) for name in names]
        # Rising and then falling, so that each of x < y and x > y is met among positive points.
        ordered = drawn if smooth or index > 1 else sorted(drawn, reverse=bool(index))
        yield dict(zip(names, ordered, strict=True))
    if smooth:
        return
    far = 3 * max([10, *landmarks])
    for index, name in enumerate(names):
        others = {other: 4 * _draw(other.name, 6 + index) for other in names}
        offset = _draw(name.name, 0)
        near = [landmark + offset for landmark in landmarks]
        for x in (-offset, offset / 32, far + offset, -far - offset, *near):
            yield others | {name: x}


def _integer_points(
    names: list[Symbol], values: Sequence[int], floors: list[Expr], budget: Budget
) -> Iterator[Valuation]:
    """Give each variable in turn the integer ``values``, and those at which a floor steps."""
    for name in names:
        for value in values:
            budget.spend(4 * len(names))
            others = {other: Fraction(math.ceil(9 * _draw(other.name, value))) for other in names}
            yield others | {name: Fraction(value)}
        ones = dict.fromkeys(names, ONE)
        for argument in floors:
            with suppress(ArithmeticError):
                at_one = exact.evaluate(argument, ones, budget)
                slope = exact.evaluate(argument, ones | {name: ONE + 1}, budget) - at_one
                yield from (ones | {name: Fraction(n)} for n in _boundaries(at_one - slope, slope))


def _boundaries(start: Fraction, slope: Fraction) -> list[int]:
    """Return the n > 0 at which ``start + slope * n`` is closest to an integer from each side."""
    period = slope.denominator
    if not 1 < period < 2**128:
        return []
    inverse = pow(slope.numerator, -1, period)
    return [
        (shift - math.floor(start * period)) * inverse % period or period for shift in (-1, 0, 1)
    ]


def _landmarks(constants: Sequence[Expr], budget: Budget) -> list[int]:
    """Return the largest numerators and denominators among the formula's constants."""
    sizes = set()
    for constant in constants:
        with suppress(ArithmeticError):
            value = exact.evaluate(constant, {}, budget)
            sizes |= {abs(value.numerator), value.denominator}
    return sorted(n for n in sizes if 1 < n < 2**128)[-_MAX_LANDMARKS:]


def _is_smooth(node: Apply) -> bool:
    """Whether the node has one formula everywhere, so that a few points settle it."""
    exponent = node.args[-1]
    whole_power = node.op == "^" and isinstance(exponent, Fraction) and exponent.denominator == 1
    base = node.args[0]
    exponential = node.op == "^" and (base == E or (isinstance(base, Fraction) and base > 0))
    return whole_power or exponential or node.op in _SMOOTH


def _round_if_counter(name: Symbol, x: Fraction) -> Fraction:
    if name.name[0] not in _COUNTERS:
        return x
    return Fraction(math.ceil(x) if x > 0 else math.floor(x))


@lru_cache(maxsize=4_096)
def _draw(name: str, index: int) -> Fraction:
    """Return a fraction between 0 and 1 that looks random, and is the same on every machine."""
    seed = zlib.crc32(name.encode(errors="replace")) + 7919 * (index % 2**32)
    return Fraction(pow(seed, 5, 2**31 - 1) % 907 + 100, 1009)
