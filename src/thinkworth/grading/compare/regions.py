"""Compare sets of real numbers, whether written as intervals, unions or inequalities.

The ends on both sides cut the line into cells: each end is one, and so is each gap between two.
A set is then a bit mask over the cells, and set operations are bit operations.
"""

import operator
from collections.abc import Iterator
from functools import cmp_to_key, partial, reduce
from itertools import pairwise

from thinkworth.grading import expressions as ex
from thinkworth.grading.compare.expressions import equal, order
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import Budget
from thinkworth.grading.values import (
    Bracketed,
    Collection,
    Joint,
    Quantity,
    Relation,
    SetOperation,
    Value,
)

FLIPPED = {"<": ">", ">": "<", "≤": "≥", "≥": "≤", "≠": "≠", "=": "="}
_LOWEST = ex.negate(ex.INFINITY)


class _NotARegionError(Exception):
    pass


def is_region(value: Value) -> bool:
    """Whether a value can only be a set of reals, which a pair in round brackets need not be."""
    match value:
        case Relation(_, signs):
            return not {"=", "≈", "mod"}.issuperset(signs)
        case Collection(items, _):
            return any(map(is_region, items))
    return isinstance(value, SetOperation)


def same_region(a: Value, b: Value, budget: Budget) -> bool | None:
    """Whether two values are the same set of reals; ``None`` if either is no such set."""
    if isinstance(a, Expr) or isinstance(b, Expr):
        return None
    try:
        line = _NumberLine([*_ends(a), *_ends(b)], budget)
        same = line.cells(a) == line.cells(b)
    except _NotARegionError:
        return None
    return same if len(line.names) <= 1 else None


def _ends(value: Value) -> Iterator[Expr]:
    """Yield every expression in a value that may be the end of an interval."""
    match value:
        case Relation(operands, _):
            subject = _subject(value)
            for end in (end for part in operands if part != subject for end in _ends(part)):
                yield from (end, ex.negate(end)) if isinstance(subject, Apply) else (end,)
        case Bracketed(_, parts) | Collection(parts, _) | SetOperation(_, parts):
            for part in parts:
                yield from _ends(part)
        case _:
            yield _end(value)


def _end(value: Value) -> Expr:
    end = value.amount if isinstance(value, Quantity) else value
    if not isinstance(end, Expr):
        raise _NotARegionError
    return end


def _subject(relation: Relation) -> Expr:
    """Return the ``x``, ``|x|`` or ``f(x)`` that a relation is about."""
    operands = relation.operands
    for operand in operands[1:2] if len(operands) == 3 else operands:
        match operand:
            case Symbol() | Apply("abs", (Symbol(),)) | Apply("call", _) if ex.variables(operand):
                return operand
    raise _NotARegionError


class _NumberLine:
    def __init__(self, ends: list[Expr], budget: Budget) -> None:
        self.names: set[Expr] = set()
        self.cell: dict[Expr, int] = {_LOWEST: -1}
        finite = [end for end in dict.fromkeys(ends) if end not in (_LOWEST, ex.INFINITY)]
        finite.sort(key=cmp_to_key(partial(order, budget=budget)))
        top = -1
        for before, end in pairwise([_LOWEST, *finite]):
            top += 0 if equal(before, end, budget) else 2
            self.cell[end] = top
        self.cell[ex.INFINITY] = top + 2
        self.everything = (1 << top + 2) - 1

    def cells(self, value: Value) -> int:
        match value:
            case Bracketed(brackets, (low, high)):
                above = self.side(">" if brackets[0] == "(" else "≥", _end(low))
                return _non_empty(above & self.side("<" if brackets[1] == ")" else "≤", _end(high)))
            case Collection(items, Joint.BRACES):
                return reduce(operator.or_, (self.side("=", _end(item)) for item in items), 0)
            case Collection(items, joint):
                masks = [self.cells(item) for item in items]
                common = reduce(operator.and_, masks)
                # "x > 0, x ≠ 1" narrows, but "x < 0, x > 1" can only list two parts.
                narrows = joint is not Joint.OR and all(isinstance(i, Relation) for i in items)
                if narrows and (common or joint is Joint.AND):
                    return _non_empty(common)
                return reduce(operator.or_, masks)
            case SetOperation("∖", (whole, *removed)):
                return self.cells(whole) & ~reduce(operator.or_, map(self.cells, removed))
            case SetOperation(op, operands):
                return reduce(
                    operator.or_ if op == "∪" else operator.and_, map(self.cells, operands)
                )
            case Relation():
                return _non_empty(self.solutions(value))
        raise _NotARegionError

    def solutions(self, relation: Relation) -> int:
        subject = _subject(relation)
        mirrored = isinstance(subject, Apply) and subject.op == "abs"
        self.names.add(subject.args[0] if mirrored and isinstance(subject, Apply) else subject)
        mask = self.everything
        for sign, (left, right) in zip(relation.signs, pairwise(relation.operands), strict=True):
            if sign in ("∈", "∉", "=") and not isinstance(right, Expr | Quantity) and not mirrored:
                mask &= ~self.cells(right) if sign == "∉" else self.cells(right)
                continue
            if sign not in FLIPPED or subject not in (left, right):
                raise _NotARegionError
            sign, end = (sign, _end(right)) if left == subject else (FLIPPED[sign], _end(left))
            if ex.variables(end) & ex.variables(subject):
                raise _NotARegionError
            side = self.side(sign, end)
            if mirrored:
                mirror = self.side(FLIPPED[sign], ex.negate(end))
                side = side & mirror if sign in "<≤≠" else side | mirror
            mask &= side
        return mask

    def side(self, sign: str, end: Expr) -> int:
        """Return the mask of the cells whose numbers stand in the relation ``sign`` to ``end``."""
        cell = self.cell[end]
        at = 1 << cell if cell >= 0 else 0
        below = max(at - 1, 0)
        masks = {"=": at, "≠": ~at, "<": below, "≤": below | at, "≥": ~below, ">": ~(below | at)}
        return masks[sign] & self.everything


def _non_empty(mask: int) -> int:
    """Refuse an empty interval: it was really a pair, or the order of its ends is unknown."""
    if not mask:
        raise _NotARegionError
    return mask
