"""Parse the condition that may follow a value, such as "for all x" or "where k is odd"."""

from collections.abc import Sequence

from thinkworth.grading.limits import UnreadableError
from thinkworth.grading.parse.cursor import Cursor, outermost
from thinkworth.grading.parse.tokens import Kind, Token
from thinkworth.grading.values import Conditional, Value
from thinkworth.grading.vocabulary import spellings, word_set

PROVISO_WORDS = word_set("∀ for where when if with")
DOMAINS = spellings("ℝ real reals ; ℤ integer integers ; ℕ natural ; ℚ rational ; ℂ complex")

_NUMBER_SETS = (["ℤ"], ["ℕ"], ["ℚ"], ["ℝ"])
_FILLER = PROVISO_WORDS - {"if", "when"} | word_set("""
    all any every each some is are arbitrary constant constants number numbers and , ∈ ( ) { }
""")


def read_proviso(cursor: Cursor, value: Value, start: int) -> Value:
    """Attach the condition that follows ``value``, if any. The value began at ``start``."""
    opening = cursor.position + (cursor.token.text in (",", "("))
    texts = [token.text for token in cursor.tokens[opening : opening + 3]]
    declared = opening > cursor.position and texts[1:2] == ["∈"] and texts[2:] in _NUMBER_SETS
    if not texts or not (texts[0] in PROVISO_WORDS or declared):
        return value
    name = _left_side(cursor.tokens[start : cursor.position])
    end = _end(cursor.tokens, opening, name)
    proviso = cursor.tokens[opening:end]
    cursor.budget.spend(len(cursor.tokens))
    cursor.seek(end)
    if any(token.text in ("if", "when", "otherwise") for token in proviso[1:]):
        raise UnreadableError("it has several cases")
    letters = {
        token for token in proviso if token.kind is Kind.LETTER and token.text not in DOMAINS
    }
    universal = texts[0] == "∀" or texts[1:2] in (["all"], ["every"], ["any"])
    if universal and letters and letters <= set(name):
        return value  # "f(x) = x for all x > 0" only repeats the problem's domain.
    terms = [DOMAINS.get(token.text, token.text) for token in proviso if token.text not in _FILLER]
    if all(term in DOMAINS or Token(Kind.LETTER, term) in letters for term in terms):
        terms = [term for term in terms if term in DOMAINS]
    return Conditional(value, tuple(terms)) if terms else value


def _left_side(tokens: Sequence[Token]) -> Sequence[Token]:
    """Return the ``f(x) =`` of an equation, or nothing for any other item."""
    return next((tokens[: at + 1] for at, token in outermost(tokens) if token.text == "="), [])


def _end(tokens: Sequence[Token], start: int, name: Sequence[Token]) -> int:
    """Find where a condition ends, which is before the next item with the same left side."""
    for at, token in outermost(tokens, start):
        resumes = name and tokens[at + 1 : at + 1 + len(name)] == name
        if token.text == "⦄" or (resumes and token.text in (",", ";", "and", "or")):
            return at
    return len(tokens)
