"""The middle of the parser: names, based numerals, brackets, sets and matrices."""

from abc import abstractmethod

from thinkworth.grading import expressions as ex
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import UnreadableError
from thinkworth.grading.parse.arithmetic import Arithmetic, scalar
from thinkworth.grading.parse.cursor import outermost
from thinkworth.grading.parse.functions import arguments
from thinkworth.grading.parse.numerals import small_integer, standard_digits
from thinkworth.grading.parse.tokens import Kind
from thinkworth.grading.values import (
    Bracketed,
    Collection,
    Joint,
    Matrix,
    Numeral,
    Quantity,
    Relation,
    SetOperation,
    Value,
)
from thinkworth.grading.vocabulary import ACCENTS, word_set

REALS = Bracketed("()", (ex.negate(ex.INFINITY), ex.INFINITY))
EMPTY = Collection((), Joint.BRACES)

_FUNCTION_LETTERS = word_set("f g F P Q φ ψ ζ Γ")
_MATRICES = word_set("matrix pmatrix bmatrix Bmatrix smallmatrix array")


class Atoms(Arithmetic):
    @abstractmethod
    def relation(self) -> Value:
        """Read one entry of a tuple."""

    @abstractmethod
    def listing(self) -> Value:
        """Read one item, or a collection of several."""

    def atom(self) -> Value:
        token = self.token
        if token.kind in (Kind.NUMBER, Kind.DIGITS):
            return self.numeral()
        if self.accept("ℝ"):
            return self.reals()
        if token.kind is Kind.LETTER:
            return self.name()
        if token.kind is Kind.SIGN and (token.text in ACCENTS or token.text in "∠△"):
            return self.figure()
        if self.accept("∅"):
            return EMPTY
        outer, self.in_bars = self.in_bars, False
        if token.text in ("(", "[", "⟨"):
            value = self.bracketed()
        elif self.accept("{"):
            value = self.group()
        elif self.accept("⦃"):
            value = self.set()
        elif token.text.removeprefix(r"\begin{")[:-1] in _MATRICES:
            value = self.matrix()
        else:
            raise self.unexpected()
        self.in_bars = outer
        return value

    def numeral(self) -> Numeral:
        digits = self.take().text
        self.expect("_")
        return Numeral(standard_digits(digits), small_integer(self.script().strip("()")))

    def reals(self) -> Value:
        if self.token.text not in ("^", "_"):
            return REALS
        self.take()
        part = self.script()
        if part not in ("+", ">0", "≥0"):
            raise UnreadableError("it names an unknown part of the reals")
        return Bracketed("[)" if part == "≥0" else "()", (ex.ZERO, ex.INFINITY))

    def script(self) -> str:
        """Read a subscript, or the argument of an accent, as plain text."""
        if self.token.kind is Kind.END:
            raise self.unexpected()
        if not self.accept("{"):
            return self.take().text
        start = self.position
        *_, (end, _) = (start, self.token), *outermost(self.tokens, start)
        self.budget.spend(end - start)
        self.seek(end)
        self.expect("}")
        return "".join(token.text for token in self.tokens[start:end])

    def name(self) -> Expr:
        """Read a variable, or a call of an unknown function, like ``f(x)`` but not ``x(x+4)``."""
        letter = name = self.take().text
        if self.accept("_"):
            name += f"_{self.script()}"
        while self.accept("'"):
            name += "'"
        if letter in "fg" and self.accept("^"):
            # An inverse, an iterate or a derivative, if an argument follows.
            exponent = self.exponent()
            if self.token.text != "(":
                return ex.power(Symbol(name), exponent)
            return Apply("call", (Symbol(f"{name}^"), exponent, *arguments(self.argument())))
        symbol = Symbol(name)
        if self.token.text != "(" or symbol in ex.CONSTANTS:
            return symbol
        if letter in _FUNCTION_LETTERS or (self.peek(2).text in (")", ",") and letter != "x"):
            args = arguments(self.argument())
            binomial = name == "C" and len(args) == 2
            return Apply("binom", args) if binomial else Apply("call", (symbol, *args))
        return symbol

    def figure(self) -> Symbol:
        """Read an angle, a triangle or an accented name as one variable."""
        name = self.take().text
        if name not in ("∠", "△"):
            name += f" {self.script()}"
            return Symbol(f"{name}_{self.script()}" if self.accept("_") else name)
        if self.token.kind is not Kind.LETTER:
            raise self.unexpected()
        while self.token.kind is Kind.LETTER:
            name += self.take().text + (self.script() if self.accept("_") else "")
        return Symbol(name)

    def bracketed(self) -> Value:
        opener = self.take().text
        items = [self.relation()]
        while self.accept(",") or self.accept(";"):
            items.append(self.relation())
        if self.token.text not in (("⟩",) if opener == "⟨" else (")", "]")):
            raise self.unexpected()
        brackets = (opener + self.take().text).replace("⟨⟩", "()")
        if len(items) != 2 and brackets not in ("()", "[]"):
            raise UnreadableError("its brackets do not match")
        if len(items) == 1 and opener == "⟨" and ex.variables(mean := scalar(items[0])):
            return Apply("call", (Symbol("mean"), mean))
        if len(items) == 1:
            return self.lift_unit(items[0])
        return Bracketed(brackets if len(items) == 2 else "()", tuple(items))

    def group(self) -> Value:
        number = self.lone_number() if self.peek(1).text == "}" else None
        value = self.lift_unit(self.relation()) if number is None else number
        if self.token.text == ",":
            # Outside LaTeX, a set is written in plain braces.
            items = [value]
            while self.accept(","):
                items.append(self.relation())
            value = Collection(tuple(items), Joint.BRACES)
        self.expect("}")
        return value

    def lift_unit(self, value: Value) -> Value:
        """Move a unit to the quantity outside the brackets, as in ``\\frac{45^\\circ}{2}``."""
        if not isinstance(value, Quantity):
            return value
        if value.unit == ("%",):
            return Apply("%", (value.amount,))
        self.unit_signs += value.unit
        return value.amount

    def set(self) -> Value:
        if self.accept("⦄"):
            return EMPTY
        if self.token.kind is Kind.LETTER and self.peek(1).text in ("|", ":", "∈"):
            value = self.set_builder()
        else:
            value = self.listing()
            if isinstance(value, Collection) and value.joint is not Joint.BRACES:
                value = Collection(value.items, Joint.BRACES)
            else:
                value = Collection((value,), Joint.BRACES)
        self.expect("⦄")
        return value

    def set_builder(self) -> Value:
        """Read ``\\{x \\in D \\mid condition\\}`` as the condition on x, within any D."""
        variable = Symbol(self.take().text)
        self.in_bars = True
        domain = self.primary() if self.accept("∈") else REALS
        if not (self.accept("|") or self.accept(":")):
            raise self.unexpected()
        self.in_bars = False
        condition = self.listing()
        if domain == REALS:
            return condition
        return SetOperation("∩", (Relation((variable, domain), ("∈",)), condition))

    def matrix(self) -> Matrix:
        end = self.take().text.replace("begin", "end")
        rows: list[tuple[Expr, ...]] = []
        while not rows or (self.accept("\\\\") and self.token.text != end):
            row = [scalar(self.sum())]
            while self.accept("&"):
                row.append(scalar(self.sum()))
            rows.append(tuple(row))
        self.expect(end)
        if len({len(row) for row in rows}) > 1:
            raise UnreadableError("its rows differ in length")
        return Matrix(tuple(rows))
