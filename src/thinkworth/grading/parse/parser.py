"""The top of the parser: lists, relations, set operations, ratios, times and quantities.

It reads all of its tokens or raises ``UnreadableError``. From the loosest binding down:

    listing   item, item or item
    item      words | relation [proviso]
    relation  sets = sets < sets
    sets      ratio ∪ ratio
    ratio     clock | quantity : quantity
    quantity  sum [unit]
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from thinkworth.grading import expressions as ex
from thinkworth.grading import values as v
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import Budget, UnreadableError
from thinkworth.grading.parse.arithmetic import scalar
from thinkworth.grading.parse.atoms import Atoms
from thinkworth.grading.parse.literals import read_clock, read_words
from thinkworth.grading.parse.provisos import PROVISO_WORDS, read_proviso
from thinkworth.grading.parse.tokens import Kind, Token
from thinkworth.grading.units import CURRENCIES, read_nouns, read_unit, unknown_word
from thinkworth.grading.values import Joint, Value
from thinkworth.grading.vocabulary import word_set

_RELATIONS = word_set("= ≈ ≠ < > ≤ ≥ ∈ ∉")
_SEPARATORS = word_set(r", ; and or \\")
_AFTER_UNIT = _SEPARATORS | PROVISO_WORDS
_PREPOSITIONS = word_set("for with")
_MAX_PLUS_MINUS = 4
_MAX_PROGRESSION = 200


def parse(tokens: Sequence[Token], budget: Budget) -> Value:
    parser = _Parser(tokens, budget)
    value = parser.listing()
    if parser.token.kind is not Kind.END:
        raise parser.unexpected()
    return value


class _Parser(Atoms):
    def __init__(self, tokens: Sequence[Token], budget: Budget) -> None:
        super().__init__(tokens, budget)
        self.signs_met: list[str] = []
        self.signs_chosen: tuple[str, ...] = ()

    def listing(self) -> Value:
        items, separators = self.readings(), set()
        while self.token.text in _SEPARATORS:
            while self.token.text in _SEPARATORS:
                separators.add(self.take().text)
            if self.accept("…"):
                self.accept(",")
                items += _progression(items, self.item())
            else:
                items += self.readings()
        if len(items) == 1:
            return items[0]
        joint = Joint.AND if "and" in separators else Joint.COMMA
        return v.Collection(tuple(items), Joint.OR if "or" in separators else joint)

    def readings(self) -> list[Value]:
        """Read one item once for each choice of its plus-minus signs."""
        outer = self.signs_met, self.signs_chosen
        start = self.position
        self.signs_met, self.signs_chosen = [], ()
        items = [self.item()]
        count = len(self.signs_met)
        if count > _MAX_PLUS_MINUS:
            raise UnreadableError("it has too many plus-minus signs")
        # The signs are independent, unless a ∓ shows that they go together.
        choices = [("-",) * count] if "∓" in self.signs_met else [*product("+-", repeat=count)][1:]
        for choice in choices:
            self.seek(start)
            self.signs_met, self.signs_chosen = [], choice
            items.append(self.item())
        self.signs_met, self.signs_chosen = outer
        return items

    def plus_or_minus(self, sign: str) -> str:
        index = len(self.signs_met)
        self.signs_met.append(sign)
        upper = self.signs_chosen[index : index + 1] != ("-",)
        return "+" if upper == (sign == "±") else "-"

    def item(self) -> Value:
        words = read_words(self)
        if words is not None:
            return words
        start = self.position
        return read_proviso(self, self.relation(), start)

    def relation(self) -> Value:
        if self.token.text in ("≈", "="):
            self.take()
        operands, signs = [self.sets()], []
        while self.token.text in _RELATIONS:
            signs.append(self.take().text)
            operands.append(self.sets())
        if isinstance(operands[0], v.Ratio):
            operands = [_as_ratio(operand) for operand in operands]
        modulus = self.modulus()
        if modulus is not None:
            if not signs:
                return _residue(operands[0], modulus)
            operands.append(modulus)
            signs.append("mod")
        return v.Relation(tuple(operands), tuple(signs)) if signs else operands[0]

    def modulus(self) -> Value | None:
        if self.accept("pmod") or self.accept("mod"):
            return self.product()
        if self.token.text == "(" and self.peek(1).text == "mod":
            self.seek(self.position + 2)
            return self.enclosed(")")
        return None

    def sets(self) -> Value:
        if (number := self.lone_number()) is not None:
            return number
        value = self.ratio()
        nesting = 0
        while self.token.text in ("∪", "∩", "∖", "-"):
            op = self.take().text.replace("-", "∖")
            if isinstance(value, v.SetOperation) and value.op == op:
                value = v.SetOperation(op, (*value.operands, self.ratio()))
            elif (nesting := nesting + 1) > 3:
                raise UnreadableError("it mixes too many set operations")
            else:
                value = v.SetOperation(op, (value, self.ratio()))
        return value

    def ratio(self) -> Value:
        clock = read_clock(self)
        if clock is not None:
            return clock
        parts = [self.quantity()]
        while self.accept(":"):
            parts.append(self.quantity())
        return parts[0] if len(parts) == 1 else v.Ratio(tuple(map(scalar, parts)))

    def quantity(self) -> Value:
        if self.token.text == "-" and self.peek(2).text == "_" and self.peek(1).text[0].isdigit():
            self.take()
            numeral = self.numeral()
            return v.Numeral(f"-{numeral.digits}", numeral.base)
        first_sign = len(self.unit_signs)
        value = self.sum()
        if self.accept("choose"):
            value = Apply("binom", (scalar(value), scalar(self.sum())))
        elif self.token == Token(Kind.SIGN, "over"):
            self.take()
            value = ex.divide(scalar(value), scalar(self.sum()))
        if not isinstance(value, Expr):
            return value
        words = self.unit_words()
        if words and isinstance(value, Symbol) and value != ex.PI and not read_unit(words):
            raise UnreadableError("it is a sentence")
        value, percent = _without_percent(value)
        unit_signs = self.unit_signs[first_sign:] + (["%"] if percent else [])
        del self.unit_signs[first_sign:]
        if not (unit_signs or words):
            return value
        unit = read_unit(unit_signs + words)
        # After "1" a noun is singular, so nothing tells it from any other word.
        unknown = None if value == ex.ONE else unknown_word(words)
        return v.Quantity(value, unit, frozenset() if unit else read_nouns(words), unknown)

    def at_last_words(self) -> bool:
        self.budget.spend(len(self.tokens) - self.position)
        return all(token.kind is Kind.WORD for token in self.tokens[self.position :])

    def unit_words(self) -> list[str]:
        words: list[str] = []
        while True:
            token, following = self.token, self.peek(1)
            noun = token.kind is Kind.WORD and token.text not in _AFTER_UNIT
            joiners = ("/", "*", ".", "-", "'") if words else ("/",)
            # "5 dollars for lunch" sets no condition, as "5 for even n" does.
            noun = noun or (bool(words) and token.text in _PREPOSITIONS and self.at_last_words())
            if noun or token.text in CURRENCIES or token.text == "¢":
                words.append(self.take().text)
            elif token.text in joiners and following.kind is Kind.WORD:
                self.take()
            elif words and self.accept("^"):
                sign = "-" if self.accept("-") else ""
                words.append(f"^{sign}{self.script()}")
            else:
                return words


def _as_ratio(value: Value) -> Value:
    """Read 3:14 as a ratio and not as a time of day, since it stands beside another ratio."""
    return v.Ratio(tuple(map(Fraction, value.parts))) if isinstance(value, v.Clock) else value


def _without_percent(expr: Expr) -> tuple[Expr, bool]:
    match expr:
        case Apply("%", (amount,)):
            return amount, True
        case Apply("*", (ex.MINUS_ONE, Apply("%", (amount,)))):
            return ex.negate(amount), True
    return expr, False


def _residue(value: Value, modulus: Value) -> Value:
    """Reduce ``17 \\bmod 5`` to 2, and keep the modulus as if it were a unit."""
    whole = isinstance(modulus, Fraction) and modulus.denominator == 1 and 0 < modulus < 10**100
    if whole and isinstance(value, Fraction) and isinstance(modulus, Fraction):
        return v.Quantity(value % modulus, (f"mod {modulus}",))
    return v.Relation((Symbol("n"), value, modulus), ("=", "mod"))


def _progression(before: list[Value], last: Value) -> list[Value]:
    """Return the terms that the dots in ``1, 3, \\ldots, 9`` stand for, and the last term."""
    known = [item for item in before[-3:] if isinstance(item, Fraction)]
    if len(known) == len(before[-3:]) > 1 and isinstance(last, Fraction):
        step = known[-1] - known[-2]
        count = (last - known[-1]) / step if step and known[1] - known[0] == step else ex.ZERO
        if count.denominator == 1 and 0 < count <= _MAX_PROGRESSION:
            return [known[-1] + step * n for n in range(1, count.numerator + 1)]
    raise UnreadableError("its dots do not continue an even progression")
