"""The lower half of the parser: sums, products, powers and functions.

Multiplication, written or implied, and division go from left to right, so ``1/2x`` is x/2.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction

from thinkworth.grading import expressions as ex
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import Budget, UnreadableError
from thinkworth.grading.parse.cursor import Cursor
from thinkworth.grading.parse.functions import ANGLE_FUNCTIONS, apply_function
from thinkworth.grading.parse.numerals import read_number
from thinkworth.grading.parse.tokens import Kind, Token
from thinkworth.grading.units import CURRENCIES, SCALES
from thinkworth.grading.values import Bracketed, Matrix, Value
from thinkworth.grading.vocabulary import ACCENTS, word_set

_OPERAND_KINDS = (Kind.NUMBER, Kind.LETTER, Kind.FUNCTION)
_OPERAND_SIGNS = ACCENTS | word_set("( [ { ⟨ ⌊ ⌈ frac binom √ sum prod ∠ △")
_SIGNS = word_set("+ - ± ∓")
_AFTER_ITEM = word_set(", ) ] } ⦄ =") | {""}
_MAX_POSTFIXES = 3
_RADIAN = ex.divide(ex.PI, Fraction(180))


def scalar(value: Value) -> Expr:
    if not isinstance(value, Expr):
        raise UnreadableError("it does arithmetic on something that is not a number")
    return value


class Arithmetic(Cursor, ABC):
    def __init__(self, tokens: Sequence[Token], budget: Budget) -> None:
        super().__init__(tokens, budget)
        self.unit_signs: list[str] = []
        """The currency and degree signs met in the quantity being read."""
        self.in_angle = False
        self.in_bars = False

    @abstractmethod
    def atom(self) -> Value:
        """Read a name, or anything in brackets."""

    @abstractmethod
    def plus_or_minus(self, sign: str) -> str:
        """Return the sign that ``±`` or ``∓`` stands for in this reading."""

    def lone_number(self) -> Expr | None:
        """Read a number that is a whole item, as most are, without descending the grammar."""
        if self.token.kind is Kind.NUMBER and self.peek(1).text in _AFTER_ITEM:
            return read_number(self.take().text)
        return None

    def sum(self) -> Value:
        terms = [self.signed_product()]
        while self.token.text in _SIGNS and self.peek(1).text != "⦃":
            terms.append(self.signed_product())
        return terms[0] if len(terms) == 1 else ex.add(*map(scalar, terms))

    def signed_product(self) -> Value:
        negative = self.minus()
        value = self.product()
        if not negative:
            return value
        if isinstance(value, Matrix):
            return _scale(value, ex.MINUS_ONE)
        return ex.negate(scalar(value))

    def minus(self) -> bool:
        negative = False
        while self.token.text in _SIGNS:
            sign = self.take().text
            negative ^= (sign if sign in "+-" else self.plus_or_minus(sign)) == "-"
        return negative

    def product(self) -> Value:
        factors = [self.factor()]
        while True:
            if self.token.text in ("*", "/") and self.peek(1).kind is not Kind.WORD:
                dividing, negative = self.take().text == "/", self.minus()
                factor = ex.negate(scalar(self.factor())) if negative else self.factor()
                if not dividing:
                    factors.append(factor)
                elif len(factors) == 1 and isinstance(factors[0], Fraction):
                    factors[0] = ex.divide(factors[0], scalar(factor))
                else:
                    factors.append(ex.power(scalar(factor), ex.MINUS_ONE))
            elif self.at_operand():
                factors.append(self.factor())
            else:
                break
        *coefficients, last = factors
        if not coefficients:
            return last
        if isinstance(last, Matrix):
            return _scale(last, ex.multiply(*map(scalar, coefficients)))
        return ex.multiply(*map(scalar, factors))

    def at_operand(self) -> bool:
        """Whether a factor follows with no sign before it."""
        token = self.token
        if token.kind is Kind.NUMBER:
            # "12 34" is no product, but "2^3 3^2" is.
            if self.peek(-1).text in SCALES:
                return False  # Nor is "two hundred five".
            return self.peek(-1).kind is not Kind.NUMBER or self.peek(1).text == "^"
        if token.text == "|":
            return not self.in_bars
        if token.kind is Kind.SIGN:
            remark = token.text == "(" and self.peek(1).text in ("mod", "≈")
            return not remark and (token.text in _OPERAND_SIGNS or token.text.startswith(r"\begin"))
        return token.kind in _OPERAND_KINDS

    def factor(self) -> Value:
        self.nest()
        if self.token.text in CURRENCIES:
            self.unit_signs.append(self.take().text)
            value: Value = ex.negate(scalar(self.factor())) if self.minus() else self.factor()
        else:
            value = self.mixed_number() or self.primary()
        for _ in range(_MAX_POSTFIXES):
            longer = self.postfix(value)
            if longer is None:
                break
            value = longer
        self.ascend()
        return value

    def postfix(self, value: Value) -> Value | None:
        """Apply the power, factorial or sign that follows ``value``, if one does."""
        text = self.token.text
        if self.accept("^"):
            if isinstance(value, Bracketed) and self.accept("T"):
                return value  # A column vector, written on one line.
            return ex.power(scalar(value), self.exponent())
        if self.accept("!"):
            return Apply("!!" if self.accept("!") else "!", (scalar(value),))
        if self.accept("†"):
            # Operators do not commute, so an adjoint takes the factor on its right as an argument.
            acted_on = [scalar(self.factor())] if self.at_operand() else []
            return Apply("call", (Symbol("†"), scalar(value), *acted_on))
        if self.accept("°"):
            if self.in_angle:
                return ex.multiply(scalar(value), _RADIAN)
            self.unit_signs.append("°")
            return value
        if self.accept("%"):
            return Apply("%", (scalar(value),))
        if text in SCALES:
            return ex.multiply(scalar(value), SCALES[self.take().text])
        return None

    def exponent(self) -> Expr:
        self.nest()
        negative = self.minus()
        value = scalar(self.argument())
        if self.accept("^"):
            value = ex.power(value, self.exponent())
        self.ascend()
        return ex.negate(value) if negative else value

    def argument(self) -> Value:
        """Read one argument of a command, which is a single letter or else a primary."""
        if self.token.kind is Kind.LETTER and self.peek(1).text != "_":
            return Symbol(self.take().text)
        self.nest()
        value = self.primary()
        self.ascend()
        return value

    def mixed_number(self) -> Fraction | None:
        """Read a whole number and a proper fraction, such as ``3\\frac{2}{5}`` or ``3 2/5``."""
        if not self.token.text.isdecimal():
            return None
        if self.peek(1).text != "frac" and self.peek(1).kind is not Kind.NUMBER:
            return None
        start = self.position
        whole = read_number(self.take().text)
        part: Value | None = None
        if self.token.text == "frac":
            written = [t for t in self.tokens[start + 2 : start + 8] if t.text not in "{}"]
            if all(token.text.isdecimal() for token in written[:2]):
                part = self.primary()
        elif self.peek(1).text == "/" and self.peek(2).text.isdecimal():
            top, _, bottom = self.take(), self.take(), self.take()
            part = ex.divide(read_number(top.text), read_number(bottom.text))
        if isinstance(whole, Fraction) and isinstance(part, Fraction) and 0 < part < 1:
            return whole + part
        self.seek(start)
        return None

    def primary(self) -> Value:
        if self.token.kind is Kind.NUMBER and self.peek(1).text != "_":
            return read_number(self.take().text)
        if self.token.kind is Kind.FUNCTION:
            return self.function(self.take().text)
        if self.accept("frac"):
            return ex.divide(scalar(self.argument()), scalar(self.argument()))
        if self.accept("binom"):
            return Apply("binom", (scalar(self.argument()), scalar(self.argument())))
        if self.accept("√"):
            degree = self.enclosed("]") if self.accept("[") else Fraction(2)
            return ex.power(scalar(self.argument()), ex.divide(ex.ONE, degree))
        if self.accept("⌊"):
            return Apply("floor", (self.enclosed("⌋"),))
        if self.accept("⌈"):
            return Apply("ceil", (self.enclosed("⌉"),))
        if self.accept("|"):
            return Apply("abs", (self.enclosed("|"),))
        if self.token.text in ("sum", "prod"):
            return self.series(self.take().text)
        return self.atom()

    def enclosed(self, closer: str) -> Expr:
        outer, self.in_bars = self.in_bars, closer == "|"
        value = scalar(self.sum())
        self.expect(closer)
        self.in_bars = outer
        return value

    def function(self, name: str) -> Expr:
        base = scalar(self.argument()) if name == "log" and self.accept("_") else None
        exponent = self.exponent() if self.accept("^") else None
        self.nest()
        outer, self.in_angle = self.in_angle, name in ANGLE_FUNCTIONS
        if self.token.text in ("(", "[", "⦃"):
            operand = self.argument()
        else:
            # Without brackets, the argument of \sin 2x \cos x runs up to the next function.
            parts: list[Expr] = [ex.MINUS_ONE] if self.minus() else []
            parts.append(scalar(self.factor()))
            while self.at_operand() and self.token.kind is not Kind.FUNCTION:
                if self.token.text == "(":
                    break
                parts.append(scalar(self.factor()))
            operand = ex.multiply(*parts)
        self.in_angle = outer
        self.ascend()
        return apply_function(name, operand, base, exponent)

    def series(self, op: str) -> Expr:
        self.expect("_")
        self.expect("{")
        if self.token.kind is not Kind.LETTER:
            raise self.unexpected()
        index = Symbol(self.take().text)
        self.expect("=")
        low = self.enclosed("}")
        self.expect("^")
        return Apply(op, (index, low, scalar(self.argument()), scalar(self.product())))


def _scale(matrix: Matrix, factor: Expr) -> Matrix:
    return Matrix(tuple(tuple(ex.multiply(factor, cell) for cell in row) for row in matrix.rows))
