"""Evaluate irrational expressions to high precision. Only this module imports mpmath.

The precision grows with the size of the terms, large or small, so that adding 1 to a huge one
is still seen. Two values are equal when they agree to some 60 digits past the smallest term.
"""

import threading
from fractions import Fraction
from typing import Any, TypeAlias

from mpmath import MPContext

from thinkworth.grading.compare import exact
from thinkworth.grading.compare.exact import InexactError, Valuation
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import MAX_PRECISION, Budget, TooLargeError, UndefinedError

_Number: TypeAlias = Any  # mpmath has no types: an mpf or an mpc.

_MP = MPContext()
# Guards the precision of our context, and mpmath's caches of constants, which all contexts share.
_LOCK = threading.Lock()
_FIRST_PRECISION = 448
_MAX_PRECISION_AT_POINT = 2_000
"""A formula is evaluated at many points, and those where its terms are modest will do."""
_NOISE = 48
"""The last bits of a result, which rounding may have spoilt."""
_MAX_EXPONENT_BITS = 96
_INVERSES = {"arcsin": _MP.asin, "arccos": _MP.acos, "arctan": _MP.atan, "ln": _MP.ln}


def compare(a: Expr, b: Expr, point: Valuation, budget: Budget) -> int:
    """Return 0 if ``a`` equals ``b`` at the point, or else the sign of the real part of a - b."""
    with _LOCK:
        precision = _FIRST_PRECISION
        while True:
            run = _Evaluator(precision, budget, real=bool(point))
            left, right = run.value(a, point), run.value(b, point)
            difference = run.add([left, -right])
            sign = 0 if not difference else -1 if difference.real < 0 else 1
            needed = 200 + 3 * run.span + run.lost
            # A gap in the leading digits needs no second look, unless cancellation made them.
            if needed <= precision or (sign and not run.zeroed and run.lost < precision // 2):
                return sign
            if needed > (_MAX_PRECISION_AT_POINT if point else MAX_PRECISION):
                raise TooLargeError
            precision = min(needed + 64, MAX_PRECISION)


def size(expr: Expr, point: Valuation, budget: Budget) -> Fraction:
    """Return the absolute value of ``expr``, correct to at least 200 bits."""
    with _LOCK:
        precision = _FIRST_PRECISION
        while True:
            run = _Evaluator(precision, budget, real=False)
            value = abs(run.value(expr, point))
            needed = 200 + _NOISE + run.lost + (3 * run.span if run.zeroed else 0)
            if max(needed, run.span) > MAX_PRECISION:
                raise TooLargeError
            if needed <= precision:
                return Fraction(int(value.man)) * Fraction(2) ** int(value.exp)
            precision = needed + 64


class _Evaluator:
    """Evaluates expressions at one precision, and tracks how much accuracy is lost."""

    def __init__(self, precision: int, budget: Budget, *, real: bool) -> None:
        _MP.prec = precision
        self.budget = budget
        self.real = real
        """Whether roots and logarithms of negative numbers are undefined, as in a formula."""
        self.span = 0
        """The largest absolute binary exponent of any term so far."""
        self.lost = 0
        """Bits of accuracy lost to cancellation and to large arguments."""
        self.zeroed = False
        """Whether something too small to see was taken for zero."""
        self.function_cost = 25 + precision * precision // 4_000

    def value(self, expr: Expr, point: Valuation) -> _Number:
        self.budget.spend(10 + _MP.prec // 200)
        if isinstance(expr, Apply):
            result = self.apply(expr, point)
        elif isinstance(expr, Symbol) and expr not in point:
            result = self.constant(expr.name)
        else:
            result = self.number(point[expr] if isinstance(expr, Symbol) else expr)
        if result:
            self.span = max(self.span, abs(_MP.mag(result)))
        return result

    def number(self, value: Fraction) -> _Number:
        # A long decimal is close to some irrational, and only its own length tells them apart.
        self.span = max(self.span, exact.bits(value))
        self.budget.spend(exact.bits(value) // 20)
        top = _MP.mpf(value.numerator)
        return top if value.denominator == 1 else top / value.denominator

    def constant(self, name: str) -> _Number:
        if name == "∞":
            raise UndefinedError
        return _MP.j if name == "i" else +(_MP.pi if name == "π" else _MP.e)

    def apply(self, expr: Apply, point: Valuation) -> _Number:
        op = expr.op
        if op == "call":
            return self.value(exact.stand_in(expr), point)
        if op == "^":
            return self.power(*expr.args, point=point)
        if op in ("sum", "prod"):
            points = exact.index_points(expr, point, self.budget)
            op, args = "+" if op == "sum" else "*", [self.value(expr.args[3], at) for at in points]
        else:
            args = [self.value(arg, point) for arg in expr.args]
        match op:
            case "+":
                return self.add(args)
            case "*":
                return self.denoise(_MP.fprod(args))
            case "%":
                return args[0] / 100
            case "abs":
                return abs(args[0])
            case "min" | "max":
                return (min if op == "min" else max)(map(_real, args))
            case "floor" | "ceil":
                whole = self.integer(args[0])
                return getattr(_MP, op)(args[0]) if whole is None else _MP.mpf(whole)
            case _ if op in exact.INTEGER_FUNCTIONS:
                wholes = [Fraction(n) for n in map(self.integer, args) if n is not None]
                if len(wholes) < len(args):
                    raise UndefinedError
                return self.number(exact.integer_function(op, wholes, self.budget))
        return self.function(op, args[0])

    def add(self, terms: list[_Number]) -> _Number:
        """Add terms. If they cancel to within rounding noise, the sum is exactly zero."""
        total = _MP.fsum(terms)
        if not any(terms):
            return total
        largest = max(map(_MP.mag, terms))
        return self.remainder(total, largest)

    def remainder(self, value: _Number, scale: int) -> _Number:
        """Remove the noise from what is left of terms of ``scale`` bits, and note the loss."""
        value = self.denoise(value, scale)
        if value:
            self.lose(scale - _MP.mag(value))
        else:
            self.zeroed = True
        return value

    def lose(self, bits: int) -> None:
        # Small losses are within the noise.
        self.lost += bits if bits > 8 else 0

    def denoise(self, value: _Number, scale: int | None = None) -> _Number:
        """Zero a real or imaginary part that is only the rounding noise of a term of that scale."""
        if scale is None and not value.imag:
            return value.real
        floor = (_MP.mag(value) if scale is None else scale) - _MP.prec + _NOISE + self.lost
        real, imag = (x if _MP.mag(x) > floor else _MP.zero for x in (value.real, value.imag))
        return _MP.mpc(real, imag) if imag else real

    def integer(self, value: _Number) -> int | None:
        if _MP.mag(_real(value)) > MAX_PRECISION:
            raise TooLargeError
        nearest = _MP.nint(value)
        return None if self.add([value, -nearest]) else int(nearest)

    def power(self, base: Expr, exponent: Expr, *, point: Valuation) -> _Number:
        x = self.value(base, point)
        try:
            ratio = exact.evaluate(exponent, point, self.budget)
        except InexactError:
            ratio = None
        y = self.value(exponent if ratio is None else ratio, point)
        if not x:
            if y.real <= 0:
                raise UndefinedError
            return x
        if _MP.mag(y) + int(abs(_MP.mag(x))).bit_length() > _MAX_EXPONENT_BITS:
            raise TooLargeError
        self.lose(_MP.mag(y) if y else 0)
        if ratio is not None and ratio.denominator == 1:
            self.budget.spend(ratio.numerator.bit_length() * (3 + _MP.prec // 100))
            return self.denoise(x**ratio.numerator)
        expensive = self.function_cost * (4 if x.imag or y.imag else 2)
        self.budget.spend(expensive // 64 + 30 if y == 0.5 else expensive)
        if not x.imag and x < 0:
            # The cube root of -8 is -2. A variable exponent that happens to be 1/3 is not a root.
            if ratio is not None and isinstance(exponent, Fraction) and ratio.denominator % 2:
                return (-1) ** (ratio.numerator % 2) * (-x) ** y
            if self.real:
                raise UndefinedError
        return self.denoise(x**y)

    def function(self, name: str, x: _Number) -> _Number:
        self.budget.spend(self.function_cost * (4 if x.imag else 2))
        scale = _MP.mag(x) if x else 0
        if abs(scale) > MAX_PRECISION // 4:
            raise TooLargeError
        if name in _INVERSES:
            # Near 1, these magnify the noise in the last digits of their argument.
            x = next((one for one in (_MP.one, -_MP.one) if not self.add([x, -one])), x)
            result = _INVERSES[name](x)
            if not _MP.isfinite(result) or (self.real and result.imag and not x.imag):
                raise UndefinedError
            return result
        if (x.imag or name in ("sinh", "cosh")) and scale > 32:
            raise TooLargeError
        if name in ("sinh", "cosh"):
            rising, falling = _MP.exp(x), _MP.exp(-x)
            self.span = max(self.span, abs(_MP.mag(rising)))
            return self.add([rising, falling if name == "cosh" else -falling]) / 2
        cos, sin = (self.remainder(part, scale) for part in _MP.cos_sin(x))
        top, bottom = {"sin": (sin, 1), "cos": (cos, 1), "tan": (sin, cos), "cot": (cos, sin)}[name]
        if not bottom:
            raise UndefinedError
        return top / bottom


def _real(value: _Number) -> _Number:
    if value.imag:
        raise UndefinedError
    return value.real
