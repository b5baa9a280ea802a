"""Find the final value in an answer that is a sentence or a derivation.

    \\text{There are } 4 \\text{ rows, so the total is } 4 \\cdot 3 = 12.    ->    4 \\cdot 3 = 12

A clause that denies, bounds or hedges its value has none.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile

from thinkworth.grading.parse.cursor import outermost
from thinkworth.grading.parse.tokens import Kind, Token
from thinkworth.grading.vocabulary import CONCLUSIONS, OPERATIONS, QUALIFIERS, word_set
from thinkworth.grading.words import (
    AMOUNTS,
    FILLERS,
    LABELS,
    NOT_WORDS,
    OR_WORDS,
    VERBS,
    alters,
    is_verb,
)

_REASONS = word_set("since because as which attained achieved")
_COPULAS = word_set("is are was were equals be")
_IN_NAMES = word_set("least most between over under could may")
_RIVALS = word_set("or but if unless maybe than , ;")
_PARTICLES = word_set("to for in at with by him her them us it you me back")
_EMPHASIS = word_set("exactly precisely just only simply indeed therefore still equal to")
_MEASURED = word_set("P E max min")
_IN_EVENTS = word_set("| = < > ≤ ≥ ∩ ∪")
_BOUNDS = word_set("≠ < > ≤ ≥ ∉ ?")
_PUNCTUATION = word_set(", ; . : \\\\")
_ALIGNMENT = word_set(r"""
    & \begin{aligned} \end{aligned} \begin{gathered} \end{gathered} \begin{align*} \end{align*}
""")


def trim(tokens: Sequence[Token]) -> Sequence[Token]:
    """Remove the punctuation at either end, and any closing remark in brackets."""
    start, end = 0, len(tokens)
    while end and tokens[end - 1].text in _PUNCTUATION:
        end -= 1
    while start < end and tokens[start].text in _PUNCTUATION:
        start += 1
    tokens = tokens[start:end]
    if tokens and tokens[0].text == "{" and len(list(outermost(tokens))) == 2:
        tokens = tokens[1:-1] if tokens[-1].text == "}" else tokens
    if not tokens or tokens[-1].text != ")":
        return tokens
    opener = max((at for at, token in outermost(tokens) if token.text == "("), default=0)
    remark = tokens[opener + 1 : -1]
    if not opener or not remark:
        return tokens
    first = remark[0].text
    if first in ("or", "≈") or all(token.kind is Kind.WORD for token in remark):
        # A unit or a second answer is kept, for the parser to weigh.
        return [*tokens[:opener], *remark]
    check = first in ("and", "note") and any(token.text in ("≠", "⇒") for token in remark)
    return tokens[:opener] if check or first in _REASONS else tokens


def final_values(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Yield the runs of tokens that may be the final value, the longest first."""
    lines = trim([token for token in tokens if token.text not in _ALIGNMENT])
    if tokens and tokens[0].text == r"\begin{cases}":
        yield lines[1:-1]  # A system of equations, none of which is a conclusion.
        return
    clause = _last_clause(lines)
    outer = list(outermost(clause))
    lead = next((at for at, token in enumerate(clause) if not _is_wording(token)), len(clause))
    copulas = [at + 1 for at, token in outer if token.text in _COPULAS or _is_label(clause, at)]
    equals = [at + 1 for at, token in outer if token.text == "="]
    # A word before a bracket, as in sum(12), is a function and does not lead to a value.
    called = lead == 1 and len(clause) > 1 and clause[1].text in ("(", "[", "⦃")
    if not (copulas or called) and _leads_to_value([token.text for token in clause[:lead]]):
        copulas = [lead]
    for start in copulas[-1:] + equals[-1:]:
        if _introduces([token.text for at, token in outer if at < start]):
            yield list(dropwhile(lambda token: token.text in _EMPHASIS, clause[start:]))
    # "There are 8 primes between 1 and 20" gives its count first.
    texts = [token.text for token in clause]
    counted = texts[:2] == ["there", "are"] and len(clause) > 4 and clause[3].kind is Kind.WORD
    rest = takewhile(lambda text: text not in ("that", "who", "whose"), texts[4:])
    acts = any(is_verb(text) or text.endswith("ing") or text in (":", "-") for text in rest)
    if counted and _RIVALS.isdisjoint(texts) and texts[4] != "and" and not acts:
        yield clause[2:4]


def without_label(tokens: Sequence[Token]) -> Sequence[Token]:
    """Return the value in ``\\text{Area} = 6``, ``\\max f = 6`` or ``P(A | B) = 0.6``."""
    if len(tokens) > 3 and tokens[0].text in _MEASURED:
        outer = [(at, token.text) for at, token in outermost(tokens)][1:4]
        shape = "".join(text for _, text in outer)
        inside = {token.text for token in tokens[2 : outer[1][0]]} if len(outer) > 1 else set()
        if shape in ("()=", "[]=") and not inside.isdisjoint(_IN_EVENTS):
            return tokens[outer[2][0] + 1 :]
        if tokens[0].kind is Kind.FUNCTION and tokens[2].text == "=":
            return tokens[3:]
    at = next((at for at, token in enumerate(tokens) if token.kind is not Kind.WORD), 0)
    labelled = at and tokens[at].text == "=" and _introduces([t.text for t in tokens[: at + 1]])
    return tokens[at + 1 :] if labelled else tokens


def without_part_names(tokens: Sequence[Token]) -> Sequence[Token]:
    """Turn ``min = 2; max = 9`` into the list ``2, 9``. Other tokens are returned unchanged."""
    separators = [at for at, token in outermost(tokens) if token.text in (",", ";", "and")]
    values: list[Token] = []
    for before, end in pairwise([-1, *separators, len(tokens)]):
        part = tokens[before + 1 : end]
        name = [token.text for token in takewhile(_is_wording, part)]
        sign = [token.text for token in part[len(name) : len(name) + 1]]
        if part and not (name and sign in (["="], [":"]) and _introduces([*name, "="])):
            return tokens
        values += [*part[len(name) + 1 :], Token(Kind.SIGN, ",")]
    return values[:-1]


def _leads_to_value(texts: list[str]) -> bool:
    """Whether the words before a value are understood, and leave it as it is."""
    words = [text for text in texts if text != ","]
    while words and (words[-1] in FILLERS or words[-2:] == ["equal", "to"]):
        words.pop()
    if not words or (len(words) == 1 and words[0] in LABELS):
        return True
    if not OPERATIONS.isdisjoint(words):
        return False
    if words[-1] == "of":
        return len(words) > 1 and words[-2] in AMOUNTS
    # The object of a verb may follow a pronoun or a particle: "it takes her 12", "it comes to 12".
    if words[-1] in _PARTICLES:
        return any(word in VERBS for word in words)
    return words[-1] in VERBS or (len(words) > 1 and is_verb(words[-1]))


def _last_clause(tokens: Sequence[Token]) -> Sequence[Token]:
    """Return what follows the last full stop or "so", without the reasons given for it."""
    breaks = [at for at, token in outermost(tokens) if token.text in (".", "\\\\", *CONCLUSIONS)]
    cases = any(token.text == r"\begin{cases}" for token in tokens)
    if cases or (breaks and _only_stacked(tokens, breaks[-1])):
        return tokens
    clause = trim(tokens[breaks[-1] + 1 :]) if breaks else tokens
    texts = [token.text for token in clause[:5]]
    if texts[:1] == ["for"] and texts[2::2] in (["=", ":"], ["=", ","]):
        # "For n = 9: a = 4" applies a formula, unless it is one case of several.
        only = sum(token.text == "for" for token in tokens) == 1
        clause = clause[5:] if only else clause
    outer = list(outermost(clause))
    reason = next((at for at, token in outer if token.text in _REASONS), None)
    if clause and clause[0].text in ("given", "with"):
        reason = 0
    if reason is None:
        return clause
    if reason > 0:
        return trim(clause[:reason]) if _only_explains(clause, reason) else clause
    # "Since a, b and c are odd, x = 5" turns at its last comma.
    return next((clause[at + 1 :] for at, token in reversed(outer) if token.text == ","), clause)


def _only_explains(clause: Sequence[Token], reason: int) -> bool:
    """Whether the words from ``reason`` on give no value that could be the answer instead."""
    texts = [token.text for token in clause]
    rest = texts[reason:]
    if "or" in rest or "but" in rest:
        return False
    if not any(token.kind is Kind.NUMBER for token in clause[reason:]):
        return True
    if rest[0] != "which":
        return (",", "and") not in pairwise(rest) or clause[0].kind is not Kind.WORD
    # "5, which occurs at x = 2" explains, but "6 packs, which hold 30 cards" goes on to a result.
    acts = any(text in VERBS - _COPULAS or text == "there" for text in texts)
    return not acts or not {"at", "when", "for"}.isdisjoint(rest)


def _only_stacked(tokens: Sequence[Token], at: int) -> bool:
    """Whether the lines that break at ``at`` are a list, and not steps towards the last line."""
    if any(token.kind is Kind.WORD or token.text == "⇒" for token in tokens):
        return False
    earlier, line = trim(tokens[:at]), tokens[at + 1 :]
    uses_result = len(line) > 4 and earlier[-1:] and earlier[-1] in line[:-1]
    return not (uses_result or [token.text for token in line[:1]] == ["="])


def _is_wording(token: Token) -> bool:
    return token.kind is Kind.WORD or token.text in (",", "'") or token.text in ("min", "max")


def _is_label(clause: Sequence[Token], at: int) -> bool:
    if clause[at].text != ":" or not at:
        return False
    return clause[at - 1].kind is Kind.WORD and not alters(clause[at - 1].text)


def _introduces(texts: list[str]) -> bool:
    """Whether the text before a value offers it plainly, and offers no other."""
    # "The least n is 5" and "the most likely sum is 7" are names, but "at least 5" is a bound.
    named = texts[-1:] == ["="] or not _COPULAS.isdisjoint(texts[-1:])
    qualifiers = QUALIFIERS - _IN_NAMES if named else QUALIFIERS
    if texts[-1:] == ["="] and "not" in texts[2:] and _COPULAS.isdisjoint(texts):
        qualifiers -= {"not", "but"}  # As in "pupils with pens but not pencils = 7".
    if any(not words.isdisjoint(texts) for words in (qualifiers, _BOUNDS, NOT_WORDS, OR_WORDS)):
        return False
    # A value that opens the text is stated too, as in "2; another guess is 9".
    if texts and texts[0][0].isdigit() and not _PUNCTUATION.isdisjoint(texts):
        return False
    stated = next((at for at, text in enumerate(texts) if text == "=" or text in _COPULAS), None)
    return stated is None or {"and", *_PUNCTUATION}.isdisjoint(texts[stated:])
