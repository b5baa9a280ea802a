"""Find the clause of a sentence that gives its answer.

A clause that holds a value is left out only where its grammar shows it to be a premise or a
comment. Otherwise the whole sentence goes on to the parser, which refuses what it cannot read.
"""

import re

from thinkworth.grading import words as known
from thinkworth.grading.extract import hedges
from thinkworth.grading.extract.numbers import FORMULA
from thinkworth.grading.vocabulary import NUMBER_WORDS

_OPENER = rf"(?i)\W*(?:(?:{known.any_of(known.CONCLUDING)}),? )?"
_DEPENDENT = rf"(?i)(?:{known.any_of(known.SUBORDINATORS)}|now that|[a-z]{{2,}}ing\b)"
_NUMBER = rf"\d|{known.any_of(NUMBER_WORDS.keys() - {'one'})}"
_CONSEQUENCE = (
    r"(?:(?:[,;]| and) (?:and )?(?:so|thus|hence|therefore|consequently|as a result),? (?!that|far)"
    rf"|，(?:所以|因此))(?=.*(?:{_NUMBER}))"
)
_CLAUSE_COMMA = r"(?:(?<!\d), |, (?!\d))(?!and )(?:then )?"
_REASON = r"\W*(?:since|because|as|when|where|i\.e\.|(?:and )?not|因为|即|其|这|理由|解析)"
# Where a clause may end. A gloss, such as "(3 rows of 4)", is always a comment.
_BREAK = r"""(?x) ,?\ (?:\(|-\ |—\ ?)?(?:since|because|which|as(?!\ well))\b
    | [,;]\ (?!or\b|and\b|but\b|if\b|maybe|perhaps|possibly|unless)[a-z]{2,}\b
    | ,?\ and\ (?:it|we|that|this|I|not)\b | (?<=\d)\ (?:for\ the\b|[-–—]\ [a-z]{2})
    | (?<=[a-z])\ (?:after|during|within|over|for)\ \d+\ [a-z] | ，(?=因为|即|其|这|理由|解析)
    | (?<=\d):\ (?=.*[a-z]{3}) | (?<=[a-z]{2})\ when\b(?!.*\b(?:and|but|or|otherwise)\b)
    | (?P<gloss> (?<=\d)\ \((?=[\d\ ]+[×*x=][^()]*\)$) | \ \(i\.e\.
        | \ \((?!(?:or|if|so)\b|maybe|perhaps|possibly|base)
            (?=[^()]*\b[a-z]{2,}\ )(?=[^()]*\)?\D*$) )"""


def main_clause(sentence: str, *, declared: bool) -> str:
    """Return the clause. ``declared`` says that it follows "The answer is", not just "Answer:"."""
    start = 0
    if not declared or is_statement(sentence):
        start = _after_premises(_masked(sentence))
    clause = sentence[start:]
    for end in re.finditer(_BREAK, _masked(clause)):
        head, rest = clause[: end.start()], clause[end.start() :]
        if not re.search(r"\d|^\W*\w+\W*$|\$", head) or head.lower() in known.FILLERS:
            continue
        is_bare = not start and not any(map(known.is_verb, head.split()[:-1]))
        # "Day 6" and "x = 6" may only set the scene for the clause that follows.
        is_offered = is_bare and (declared or not re.search(r"^\W*[A-Za-z]{2,} |=", head))
        if end["gloss"] or _is_comment(rest, head_is_offered=is_offered):
            return head
    return clause


def is_statement(text: str) -> bool:
    """Whether a text opens with words and has a verb, as "Tom has 3" does and "3 eggs" does not."""
    words = re.findall(r"(?<![\\\w])[a-z]{2,}", re.sub(FORMULA, "", text).lower())
    opens_with_word = re.match(r"\W*[A-Za-z]{2,},? (?![=:])", text)
    return len(words) > 1 and bool(opens_with_word) and known.is_english(words)


def _after_premises(sentence: str) -> int:
    """Find where the main clause starts, in "Since A, B" or in "A, so B"."""
    if consequences := list(re.finditer(_CONSEQUENCE, sentence)):
        return consequences[-1].end()
    opener = re.match(_OPENER, sentence)
    start = opener.end() if opener else 0
    if not re.match(rf"{_DEPENDENT} ", sentence[start:]):
        return 0
    commas = re.compile(_CLAUSE_COMMA).finditer(sentence, start)
    return next((c.end() for c in commas if not re.match(_DEPENDENT, sentence[c.end() :])), 0)


def _is_comment(rest: str, *, head_is_offered: bool) -> bool:
    if re.match(_REASON, rest):
        return head_is_offered or not re.search(r", (?:and|but) .*\d", rest)
    words = re.findall(r"[a-z]+", rest)
    if not re.search(r"\d|\b[B-H]\b", rest) and NUMBER_WORDS.keys().isdisjoint(words):
        return True
    if not head_is_offered or hedges.offers(rest) or not known.TURNS.isdisjoint(words[:2]):
        return False
    opening = rest.lstrip(" ,;(-–—")
    if rest.startswith(":") or re.match(_DEPENDENT, opening) or re.match(_CONSEQUENCE, rest):
        return True
    return "=" not in rest and is_statement(opening)


def _masked(sentence: str) -> str:
    """Hide the commas in formulas, which do not separate clauses."""
    return re.sub(FORMULA, lambda formula: re.sub("[,;]", "_", formula[0]), sentence)
