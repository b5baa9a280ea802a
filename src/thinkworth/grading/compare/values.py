"""Decide whether an answer's value is the gold's, type by type."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite

from thinkworth.grading import expressions as ex
from thinkworth.grading import units
from thinkworth.grading.compare import relations
from thinkworth.grading.compare.expressions import equal, within
from thinkworth.grading.compare.regions import FLIPPED, is_region, same_region
from thinkworth.grading.expressions import Expr, Symbol
from thinkworth.grading.limits import Budget, UndecidedError
from thinkworth.grading.parse.provisos import DOMAINS
from thinkworth.grading.values import (
    Bracketed,
    Choice,
    Clock,
    Collection,
    Conditional,
    Joint,
    Matrix,
    Numeral,
    Quantity,
    Ratio,
    Relation,
    SetOperation,
    Value,
    Word,
)


class Comparer:
    """Compares values under one budget and tolerance. It raises where it cannot decide."""

    def __init__(self, budget: Budget, tolerance: float | None = None) -> None:
        self.budget = budget
        # Through its decimal form, so that a tolerance of 0.1 is a tenth.
        self.tolerance = Fraction(str(tolerance)) if tolerance and isfinite(tolerance) else None

    def same(self, answer: Value, gold: Value) -> bool:
        self.budget.spend(8)
        if type(answer) is type(gold) and answer == gold:
            return True
        if isinstance(answer, Expr | Quantity) and isinstance(gold, Expr | Quantity):
            return self.same_quantity(answer, gold)
        if isinstance(answer, Conditional) or isinstance(gold, Conditional):
            return self.same_conditional(answer, gold)
        if isinstance(answer, Choice) or isinstance(gold, Choice):
            return self.same_choice(answer, gold)
        if is_region(answer) or is_region(gold):
            region = same_region(answer, gold, self.budget)
            if region is not None:
                return region
        answer, gold = relations.solutions(answer), relations.solutions(gold)
        assigned = self.same_assignments(answer, gold)
        if assigned is not None:
            return assigned
        answer, gold = _members(answer), _members(gold)
        if isinstance(answer, Collection) or isinstance(gold, Collection):
            return self.same_collection(answer, gold)
        if isinstance(answer, Relation) or isinstance(gold, Relation):
            return self.same_statement(answer, gold)
        return self.same_form(answer, gold) or self.same_form(gold, answer)

    def same_number(self, a: Expr, b: Expr) -> bool:
        if equal(a, b, self.budget):
            return True
        return self.tolerance is not None and within(a, b, self.tolerance, self.budget)

    def same_quantity(self, a: Expr | Quantity, b: Expr | Quantity) -> bool:
        if not (isinstance(a, Quantity) or isinstance(b, Quantity)):
            return self.same_number(a, b)
        a, b = (side if isinstance(side, Quantity) else Quantity(side, ()) for side in (a, b))
        if units.conflict(a, b):
            return False
        if self.same_number(a.amount, b.amount):
            if a.unknown and not b.nouns and a.unknown != b.unknown:
                raise UndecidedError(f"{a.unknown[:20]!r} may change its value")
            return True
        percent, plain = (a, b) if a.unit else (b, a)
        if plain.unit or not relations.is_percent(percent):
            return False
        return equal(ex.divide(percent.amount, Fraction(100)), plain.amount, self.budget)

    def same_conditional(self, answer: Value, gold: Value) -> bool:
        (a, a_terms), (b, b_terms) = _split_proviso(answer), _split_proviso(gold)
        if not self.same(a, b):
            return False
        # One side may leave out "k is an integer", except from an interval, which it changes.
        interval = is_region(a if a_terms else b) and type(a) is not type(b)
        harmless = {"ℝ"} if interval else set(DOMAINS)
        unsaid = not (a_terms and b_terms) and harmless.issuperset(a_terms + b_terms)
        if unsaid or a_terms == b_terms:
            return True
        raise UndecidedError("its conditions are not the gold's")

    def same_choice(self, answer: Value, gold: Value) -> bool:
        choice, other = (answer, gold) if isinstance(answer, Choice) else (gold, answer)
        assert isinstance(choice, Choice)
        if isinstance(other, Choice):
            values = choice.value, other.value
            clash = all(isinstance(v, Fraction) for v in values) and values[0] != values[1]
            return choice.letter == other.letter and not clash
        if other == Symbol(choice.letter):
            return True
        if choice.value is None:
            return False
        return (
            self.same(choice.value, gold) if choice is answer else self.same(answer, choice.value)
        )

    def same_assignments(self, answer: Value, gold: Value) -> bool | None:
        """Compare ``x = 1, y = 2`` by name or in order; ``None`` if neither side is such."""
        ours, theirs = relations.assignments(answer), relations.assignments(gold)
        if ours and theirs:
            if ours.keys() != theirs.keys():
                return False
            return all(self.same(ours[name], theirs[name]) for name in theirs)
        if ours and isinstance(gold, Bracketed):
            return gold.brackets == "()" and self.in_order([*ours.values()], gold.items)
        if theirs and isinstance(answer, Bracketed | Collection):
            if isinstance(answer, Collection) and any(map(relations.is_equality, answer.items)):
                return None
            return self.in_order(answer.items, [*theirs.values()])
        return None

    def same_collection(self, answer: Value, gold: Value) -> bool:
        # Brackets may be left off a triple. A pair may be an interval, so it needs them.
        match answer, gold:
            case Collection(items, Joint.COMMA), Bracketed(_, [_, _, _, *_] as entries):
                if self.in_order(items, entries):
                    return True
            case Collection(), Fraction() | ex.Apply() | Quantity():
                if last := relations.conclusion(answer):
                    return self.same(last, gold)
        ours, theirs = self.distinct_items(answer), self.distinct_items(gold)
        repeats = isinstance(gold, Collection) and gold.joint in (Joint.COMMA, Joint.AND)
        if repeats and len(set(theirs)) < len(theirs):
            return self.in_any_order(ours, theirs)
        # Equal values count once. Most items match as they stand, which keeps long lists cheap.
        spelt_alike = set(ours) & set(theirs)
        return all(
            any(self.same_member(a, b) for b in theirs) for a in ours if a not in spelt_alike
        ) and all(any(self.same_member(a, b) for a in ours) for b in theirs if b not in spelt_alike)

    def same_member(self, a: Value, b: Value) -> bool:
        """Compare two items of a list. The answer {5} equals 5, but inside a set the two differ."""
        return _is_set(a) == _is_set(b) and self.same(a, b)

    def distinct_items(self, value: Value) -> Sequence[Value]:
        """Return the items of a list. In "1/3 or 0.33", the second only repeats the first."""
        match value:
            case Collection((precise, rounded), Joint.OR):
                if relations.is_rounding(rounded, precise, self.budget, places=2):
                    return [precise]
        return value.items if isinstance(value, Collection) else [value]

    def same_statement(self, answer: Value, gold: Value) -> bool:
        if isinstance(answer, Relation) and isinstance(gold, Relation):
            return self.same_chain(answer, gold)
        if isinstance(answer, Relation) and relations.is_equality(answer):
            return any(self.same(a, gold) for a in relations.final_values(answer, self.budget))
        if isinstance(gold, Relation) and relations.is_equality(gold) and relations.is_named(gold):
            return any(self.same(answer, b) for b in relations.final_values(gold, self.budget))
        return False

    def same_chain(self, answer: Relation, gold: Relation) -> bool:
        if answer.signs == gold.signs and self.in_order(answer.operands, gold.operands):
            return True
        backwards = tuple(FLIPPED.get(sign) for sign in reversed(answer.signs))
        if backwards == gold.signs and self.in_order(answer.operands[::-1], gold.operands):
            return True
        if relations.is_equality(answer) and relations.is_equality(gold):
            if relations.is_constant(gold.operands[0]):
                return any(self.same(answer, b) for b in relations.final_values(gold, self.budget))
            if relations.is_constant(answer.operands[0]) and relations.is_named(gold):
                return any(self.same(a, gold) for a in relations.final_values(answer, self.budget))
            if relations.same_name(answer, gold) and relations.is_named(gold):
                return self.same(answer, gold.operands[-1])
        return relations.same_relation(answer, gold, self.budget)

    def same_form(self, a: Value, b: Value) -> bool:
        """Compare the remaining pairs of types. Each pair is listed one way round."""
        match a, b:
            case Bracketed(), Bracketed():
                return a.brackets == b.brackets and self.in_order(a.items, b.items)
            case SetOperation("∪" | "∩"), SetOperation():
                return a.op == b.op and self.in_any_order(a.operands, b.operands)
            case Matrix(), Matrix():
                return len(a.rows) == len(b.rows) and all(map(self.in_order, a.rows, b.rows))
            case Matrix(rows), Bracketed("()", items) if 1 in (len(rows), len(rows[0])):
                return self.in_order([cell for row in rows for cell in row], items)
            case Matrix(rows), Bracketed(_, items):
                return self.in_order([Bracketed(b.brackets, row) for row in rows], items)
            case Ratio(parts), Ratio() | Clock(_, None):
                others = [Fraction(n) if isinstance(n, int) else n for n in b.parts]
                return self.same_ratio(parts, others)
            case Ratio((top, bottom)), Fraction() | ex.Apply():
                return bottom != 0 and self.same_number(ex.divide(top, bottom), b)
            case Clock(), Clock():
                return _same_time(a, b)
            case Numeral(digits, _), Fraction():
                return (
                    not digits.strip("-.0123456789") and len(digits) < 600 and Fraction(digits) == b
                )
            case Word(text), ex.Apply("*", factors):
                spelling = "".join(f.name if isinstance(f, Symbol) else " " for f in factors)
                return text.replace(" ", "") == spelling.lower()
        return False

    def same_ratio(self, a: Sequence[Expr], b: Sequence[Expr]) -> bool:
        if len(a) != len(b) or ex.ZERO in (*a, *b):
            return self.in_order(a, b)
        return self.in_order([ex.divide(x, a[0]) for x in a], [ex.divide(y, b[0]) for y in b])

    def in_order(self, ours: Sequence[Value], theirs: Sequence[Value]) -> bool:
        return len(ours) == len(theirs) and all(map(self.same, ours, theirs))

    def in_any_order(self, ours: Sequence[Value], theirs: Sequence[Value]) -> bool:
        left = list(theirs)
        for item in ours:
            match = next((at for at, other in enumerate(left) if self.same(item, other)), None)
            if match is None:
                return False
            del left[match]
        return not left


def _is_set(value: Value) -> bool:
    return isinstance(value, Collection) and value.joint is Joint.BRACES


def _split_proviso(value: Value) -> tuple[Value, tuple[str, ...]]:
    return (value.value, value.terms) if isinstance(value, Conditional) else (value, ())


def _members(value: Value) -> Value:
    """Return the set that ``x \\in S`` or ``S = \\{1, 2\\}`` names, or else the value itself."""
    match value:
        case Relation((_, members), ("∈",)) | Relation((Symbol(), Collection() as members), ("=",)):
            return members
    return value


def _same_time(a: Clock, b: Clock) -> bool:
    """As with a unit, "pm" may be left off one side. 19:45 is 7:45 pm."""
    (hour, *rest), (other_hour, *other_rest) = (*a.parts, 0)[:3], (*b.parts, 0)[:3]
    if rest != other_rest:
        return False
    if a.meridiem and b.meridiem:
        return a.meridiem == b.meridiem and hour == other_hour
    return hour == other_hour or (
        a.meridiem is not None and hour % 12 + 12 * (a.meridiem == "pm") == other_hour
    )
