"""Compare two constants in floats first, which settles most wrong answers with a root or pi.

It only ever finds two numbers far apart, by a margin that no platform's rounding comes near, so
it changes no verdict.
"""

import math

from thinkworth.grading.expressions import PI, Apply, Expr, Symbol

_RANGE = 1e30
_MAX_EXPONENT = 10


def far_apart(a: Expr, b: Expr) -> bool:
    try:
        (x, x_error), (y, y_error) = _estimate(a), _estimate(b)
    except ArithmeticError:
        return False
    return abs(x - y) > 1e4 * (x_error * abs(x) + y_error * abs(y))


def _estimate(expr: Expr) -> tuple[float, float]:
    """Return a value and a bound on its relative error, or raise where floats will not do."""
    if isinstance(expr, Apply):
        value, error = _apply(expr.op, [_estimate(arg) for arg in expr.args])
    elif isinstance(expr, Symbol):
        value, error = math.pi if expr == PI else math.nan, 0.0
    else:
        value, error = expr.numerator / expr.denominator, 0.0
    if not (1 / _RANGE < abs(value) < _RANGE and error < 1e-8):
        raise ArithmeticError
    return value, error + 1e-13


def _apply(op: str, args: list[tuple[float, float]]) -> tuple[float, float]:
    values = [value for value, _ in args]
    if op == "+":
        total = math.fsum(values)
        return total, sum(abs(value) * error for value, error in args) / abs(total)
    if op == "*" and len(args) < 10:
        return math.prod(values), sum(error for _, error in args)
    if op == "^" and values[0] > 0 and abs(values[1]) < _MAX_EXPONENT:
        (base, base_error), (exponent, exponent_error) = args
        spread = base_error + abs(math.log(base)) * exponent_error
        return math.pow(base, exponent), abs(exponent) * spread
    raise ArithmeticError
