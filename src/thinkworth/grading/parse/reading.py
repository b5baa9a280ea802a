"""Read a text as a typed value. The shape of the gold guides how an answer is read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from thinkworth.grading.expressions import Expr, variables
from thinkworth.grading.limits import MAX_LENGTH, Budget, UndecidedError, UnreadableError
from thinkworth.grading.parse.gold_repairs import repair_gold
from thinkworth.grading.parse.parser import parse
from thinkworth.grading.parse.plain import read_plain
from thinkworth.grading.parse.sentences import (
    final_values,
    trim,
    without_label,
    without_part_names,
)
from thinkworth.grading.parse.tokens import Kind, Token, tokenize
from thinkworth.grading.parse.unit_symbols import may_end_in_unit, with_upright_units
from thinkworth.grading.values import (
    Bracketed,
    Choice,
    Collection,
    Joint,
    Numeral,
    Quantity,
    Relation,
    SetOperation,
    Value,
    Word,
)
from thinkworth.grading.vocabulary import QUALIFIERS

_PROSE_WORDS = 4
_BRACKETED_LIST = re.compile(r"[(\[]|\\\{")
_LAYOUT = re.compile(
    r"\\(?:left|right)(?=[()\[\]])| (?<!\\ )(?=[-+=)\]}]|\\[a-z])| (?<=[-+=(\[] )| (?<=, )(?!\d{3})"
)
_COMMA_IN_DIGITS = re.compile(r"\d,\d{3}")


class ParsedGold(Struct, frozen=True):
    """One alternative of a gold, parsed."""

    text: str
    tokens: tuple[Token, ...]
    """Kept only where there is no value, to match an answer by its text."""
    value: Value | None
    fault: str | None
    """Why there is no value."""
    compact: str = ""


@lru_cache(maxsize=65_536)
def read_golds(answers: tuple[str, ...], multiple: bool) -> tuple[ParsedGold, ...]:
    return tuple(read_gold(text, multiple) for text in answers or ("",))


def read_gold(text: str, multiple: bool) -> ParsedGold:
    # Unless it is upright, the nm of a gold such as 2 nm is a product. That of 2.5 nm is not.
    written = with_upright_units(repair_gold(text[: MAX_LENGTH + 1]), plain="." in text)
    grouped = not multiple and not _BRACKETED_LIST.search(text[:MAX_LENGTH].replace(r"\(", ""))
    tokens: Sequence[Token] = ()
    try:
        tokens = trim(tokenize(written, grouped=grouped))
        if not tokens:
            return ParsedGold(text, (), None, "the gold is empty")
        value = _read(without_label(tokens), Budget())
        if not (_has_words(value) and _is_prose(tokens)):
            return ParsedGold(text, (), value, None, compact(text))
    except UndecidedError as error:
        if not _is_prose(tokens):
            return ParsedGold(text, tuple(tokens), None, f"the gold cannot be read: {error}")
    return ParsedGold(text, tuple(tokens), None, "the gold is prose")


def compact(text: str) -> str:
    """Remove the spacing and sizing that most often make an answer differ from its gold."""
    return _LAYOUT.sub("", text).replace(r"\dfrac", r"\frac")


def same_wording(answer: str, gold: ParsedGold) -> bool:
    """Whether an answer is the gold's text, apart from layout and the case of its words."""
    if not gold.tokens:
        return False
    with suppress(UnreadableError):
        tokens = trim(tokenize(answer, grouped=True))
        return spelling(tokens) == spelling(gold.tokens)
    return False


def read_answer(text: str, gold: Value, budget: Budget) -> Iterator[Value]:
    """Yield the readings of an answer that the gold's shape allows. There is usually just one."""
    if isinstance(gold, Numeral) and text.isascii() and text.isalnum():
        text = f"{text.upper()}_{{{gold.base}}}"
    if (plain := read_plain(text)) is not None:
        yield plain
        return
    if may_end_in_unit(text):
        result = gold.operands[-1] if isinstance(gold, Relation) else gold
        amount = result.amount if isinstance(result, Quantity) else result
        text = with_upright_units(text, plain=isinstance(amount, Expr) and not variables(amount))
    several = _holds_several(gold)
    tokens = trim(tokenize(text, grouped=not several))
    if isinstance(gold, Collection):
        tokens = without_part_names(tokens)
    yield _read_sentence(tokens, budget)
    if several and ", " in text and _COMMA_IN_DIGITS.search(text):
        # In "1,200, 3,400", spaces separate the items and bare commas mark thousands.
        yield _read_sentence(trim(tokenize(text, grouped=True)), budget)


def _read_sentence(tokens: Sequence[Token], budget: Budget) -> Value:
    texts = [token.text for token in tokens]
    if texts[:1] in (["yes"], ["no"]) and texts[1:2] in ([","], ["."], [";"]):
        rest = set(texts[2:])
        if rest.isdisjoint({"yes", "no", "but", *QUALIFIERS} - {"not", "cannot", "impossible"}):
            return Word(texts[0])
    try:
        return _read(tokens, budget)
    except UnreadableError:
        for final in final_values(tokens):
            with suppress(UnreadableError):
                return _read(final, budget)
        raise


def _read(tokens: Sequence[Token], budget: Budget) -> Value:
    # "A, or about B" offers one answer, as "A ≈ B" does.
    if not any(token.text == "≈" for token in tokens):
        return _read_choice(tokens, budget) or parse(tokens, budget)
    kept = [
        token
        for at, token in enumerate(tokens)
        if token.text not in (",", "or") or not _before_approximation(tokens, at + 1)
    ]
    return _read_choice(kept, budget) or parse(kept, budget)


def _before_approximation(tokens: Sequence[Token], at: int) -> bool:
    return [token.text for token in tokens[at : at + 2] if token.text != "or"][:1] == ["≈"]


def _read_choice(tokens: Sequence[Token], budget: Budget) -> Choice | None:
    """Read ``(B)``, ``(B) 42``, ``B. 42`` or ``option B``."""
    texts = [token.text for token in tokens]
    start = sum(text in ("option", "choice") for text in texts[:1])
    opened = texts[start : start + 1] == ["("]
    letter, punctuation = [*texts[start + opened : start + opened + 2], "", ""][:2]
    rest = tokens[start + opened + 2 :]
    if letter not in list("ABCDEFGH" if rest else "ABCDEFGHabcde"):
        return None
    if punctuation not in ((")",) if opened else (")", ".", "") if start else (")", ".")):
        return None
    others = any(token.text in list("ABCDE") for token in rest)
    if others or any(token.text in ("or", "=", "^") for token in rest[:1]):
        return None
    try:
        value = parse(rest, budget) if rest else None
    except UnreadableError:
        if not QUALIFIERS.isdisjoint(texts):
            raise
        value = None
    hedged = isinstance(value, Collection) and value.joint is Joint.OR
    return None if hedged else Choice(letter.upper(), value)


def _holds_several(value: Value) -> bool:
    if isinstance(value, Relation):
        return value.signs[0] != "=" or _holds_several(value.operands[-1])
    return isinstance(value, Bracketed | Collection | SetOperation)


def _has_words(value: Value) -> bool:
    return isinstance(value, Collection) and any(isinstance(item, Word) for item in value.items)


def _is_prose(tokens: Sequence[Token]) -> bool:
    return sum(token.kind is Kind.WORD for token in tokens) >= _PROSE_WORDS


def spelling(tokens: Sequence[Token]) -> list[str]:
    # Outside \text, a short word such as "by" is tokenised as letters, so letters are compared.
    return [
        piece
        for token in tokens
        for piece in (token.text if token.kind is Kind.WORD else [token.text])
    ]
