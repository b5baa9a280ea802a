"""Evaluate an expression exactly, in fractions, after checking that the result is not too large."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from thinkworth.grading import expressions as ex
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import MAX_BITS, Budget, TooLargeError, UndefinedError

Valuation = Mapping[Symbol, Fraction]
"""A value for each variable: the point at which a formula is evaluated."""

INTEGER_FUNCTIONS = frozenset({"!", "!!", "binom", "gcd", "lcm"})
_MAX_TERMS = 2_500
_MAX_TERMS_AT_POINT = 12
"""A formula is evaluated at many points, and those where its sums are short will do."""
_TRIAL_TERMS = 50


class InexactError(ArithmeticError):
    """The value may not be rational."""


def evaluate(expr: Expr, point: Valuation, budget: Budget) -> Fraction:
    if isinstance(expr, Symbol):
        if expr not in point:
            raise InexactError
        return point[expr]
    if not isinstance(expr, Apply):
        return expr
    budget.spend(4)
    if expr.op == "call":
        return evaluate(stand_in(expr), point, budget)
    if expr.op in ("sum", "prod"):
        values = [evaluate(expr.args[3], at, budget) for at in index_points(expr, point, budget)]
        return _fold("+" if expr.op == "sum" else "*", values, budget)
    values = [evaluate(arg, point, budget) for arg in expr.args]
    match expr.op:
        case "+" | "*":
            return _fold(expr.op, values, budget)
        case "^":
            return raise_to(values[0], values[1], budget)
        case "%":
            return values[0] / 100
        case "abs":
            return abs(values[0])
        case "floor" | "ceil":
            _charge(bits(values[0]), budget)
            return Fraction(math.floor(values[0]) if expr.op == "floor" else math.ceil(values[0]))
        case "min" | "max":
            _charge(max(map(bits, values)), budget)
            return min(values) if expr.op == "min" else max(values)
        case op if op in INTEGER_FUNCTIONS:
            return integer_function(op, values, budget)
    raise InexactError


def bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def raise_to(base: Fraction, exponent: Fraction, budget: Budget) -> Fraction:
    if not base and exponent <= 0:
        raise UndefinedError
    if exponent.denominator != 1:
        raise InexactError
    if base in (0, 1, -1):
        return base ** (2 - exponent.numerator % 2)
    # Rounding the logarithm up to an eighth keeps the estimate close without any floats.
    height = max(abs(base.numerator), base.denominator)
    eighths = (height**8).bit_length() if height < 2**64 else 8 * height.bit_length()
    _charge(eighths * abs(exponent.numerator) // 8, budget)
    return base**exponent.numerator


def integer_function(op: str, values: Sequence[Fraction], budget: Budget) -> Fraction:
    if any(value.denominator != 1 for value in values):
        raise UndefinedError
    args = [value.numerator for value in values]
    if op in ("gcd", "lcm"):
        _charge(sum(arg.bit_length() for arg in args), budget)
        return Fraction(math.gcd(*args) if op == "gcd" else math.lcm(*args))
    n = args[0]
    if n < 0:
        raise UndefinedError
    if op == "binom":
        k = min(args[1], n - args[1])
        if k < 0:
            return ex.ZERO
        _charge(k * n.bit_length(), budget)
        return Fraction(math.comb(n, k))
    _charge(n * max(n.bit_length() - 1, 1), budget)
    return Fraction(math.factorial(n) if op == "!" else math.prod(range(n, 0, -2)))


def index_points(series: Apply, point: Valuation, budget: Budget) -> Iterator[Valuation]:
    """Yield the points at which the body of a sum or a product is evaluated."""
    index = series.args[0]
    try:
        low, high = (evaluate(bound, point, budget) for bound in series.args[1:3])
    except InexactError:
        raise UndefinedError from None
    whole = low.denominator == high.denominator == 1
    if not whole or high < low or not isinstance(index, Symbol):
        raise UndefinedError
    if high - low > (_MAX_TERMS_AT_POINT if point else _MAX_TERMS):
        raise TooLargeError
    at_start = budget.left
    for done, value in enumerate(range(low.numerator, high.numerator + 1)):
        budget.spend(3)
        if done == _TRIAL_TERMS:
            # Later terms are seldom cheaper, so a series that cannot be finished stops early.
            needed = (at_start - budget.left) * (high.numerator - value) // done
            budget.spend(needed if needed > budget.left else 0)
        yield {**point, index: Fraction(value)}


def stand_in(call: Apply) -> Expr:
    """Return an arbitrary formula for an unknown function, the same for the same name."""
    name, *args = call.args
    seed = zlib.crc32(repr(name).encode(errors="replace"))
    weights = [Fraction(seed * (n + 3) ** 5 % 1009 + 2, 13) for n in range(len(args) + 2)]
    mix = ex.add(weights[-1], *map(ex.multiply, weights, args))
    return ex.add(weights[-2], ex.power(mix, Fraction(-3)))


def _fold(op: str, values: Sequence[Fraction], budget: Budget) -> Fraction:
    total = ex.ZERO if op == "+" else ex.ONE
    for value in values:
        whole_sum = op == "+" and total.denominator == value.denominator == 1
        if not whole_sum:
            _charge(bits(total) + bits(value), budget)
        total = total + value if op == "+" else total * value
    return total


def _charge(size: int, budget: Budget) -> None:
    """Charge for arithmetic on numbers of ``size`` bits, or refuse if they are too large."""
    if size > MAX_BITS:
        raise TooLargeError
    # Reducing a fraction takes quadratic time.
    budget.spend(3 + (size * size >> 21))
