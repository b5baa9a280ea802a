"""How the last answer stands to what is written around it: listed, hedged or corrected.

\\boxed{2} and \\boxed{3}                        a list of two
if order counts, \\boxed{6}; if not, \\boxed{3}   two offered, which no single gold equals
\\boxed{6}. That was wrong, so \\boxed{3}         the last alone
"""

import re

from thinkworth.grading.boxes import Mention
from thinkworth.grading.phrases import NUMBER
from thinkworth.grading.units import measure

REACH = 300
"""Characters between two answers beyond which the later one stands alone."""

_LAYOUT = r"[\s$*~&]|\\[\[\](),;:! \\]|\\q?quad\b|\\(?:text|mbox)\s?\{|\}"
_GAP = rf"(?:{_LAYOUT})*+"
_NAME = r"[A-Za-z](?:_\{?\w{1,3}\}?)?(?:\([a-z]\))?|\\[a-z]{2,7}|\([a-z](?:, ?[a-z]){1,4}\)"
_LABEL = re.compile(rf"(?<![\w^+*/-])({_NAME}) ?={_GAP}$")
_SEPARATOR = re.compile(
    rf"(?:{_LAYOUT}|[,;.()/•-]|\band\b|\b(or)\b|(\\approx|≈|approximately|about)|\(?\b[a-e1-9]\))*+",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:wait|wrong|mistaken?|error|incorrect|actually|correct(?:ion|ed|ing)|slip|oops|forgot"
    r"|miss(?:e[sd])|mis(?:count|read|calculat)\w*|(?:over|double|under)[- ]?count\w*|scratch that"
    r"|re-?(?:check|count|comput|calculat|do)\w*|hold on|rather|ignored|overlooked|final answer)\b"
    r"|\b(?:no|sorry)[,:]",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(
    r"\b(?:otherwise|alternatively|maybe|perhaps|possibly|might|could|may (?:also |well )?be"
    r"|unless|else|depending|assuming|equally|also (?:possible|plausible|valid|be)"
    r"|(?:another|other|second|alternative) (?:reading|interpretation|possib\w+|answer|option|guess)"
    r"|if(?! (?:and only|(?:we|you|I) (?:now |then )?(?:add|sum|multipl|divid|subtract|doubl"
    r"|halv|squar|plug|substitut|simplif|combin|convert|round))))\b|(?:^|[,;.(]) ?or\b",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(r"\b(?:so|thus|hence|therefore|since|because)\b", re.IGNORECASE)
_UNSURE = re.compile(
    r"\b(?:not sure|unsure|can(?:no|')t (?:decide|tell)|either (?:is|one|could|may)|depend(?:s|ing) on"
    r"|both are (?:possible|plausible)|one of (?:these|the two))\b",
    re.IGNORECASE,
)

_VALUE = rf"(?P<value>\$[^$\n]{{1,40}}\$(?!\d)|\\\([^\n]{{1,40}}?\\\)|{NUMBER})"
_MAYBE = r"(?:(?:maybe|perhaps|possibly|else|it is|it's|it (?:could|might|may)(?: also)? be),? )"
_RIVAL_AFTER = re.compile(
    rf"{_GAP}(?P<unit>[a-z]+\b)??{_GAP}(?:if [^.;\n]{{1,80}}?)?[,;.(]? ?\(?"
    rf"(?:(?:or|otherwise|alternatively),?{_GAP}{_MAYBE}?"
    rf"|(?:(?:but|though|although|however,) )?{_MAYBE})"
    rf"{_VALUE}(?![\w^/]| ?[-+*×=\\^] ?\w)(?: (?P<other>[a-z]+))?",
    re.IGNORECASE,
)
_RIVAL_BEFORE = re.compile(
    rf"(?<![\w^{{/.,:])(?<![-+*×/] ){_VALUE}{_GAP}(?: ?if [^.;\n]{{1,80}}?)?[,;.]?{_GAP}"
    rf"(?:or|otherwise|if not|if it (?:does not|doesn't|is not)),?{_GAP}{_MAYBE}?{_GAP}$",
    re.IGNORECASE,
)
_CUES = re.compile(
    r"\b(?:[Oo]r|[Oo]therwise|[Aa]lternatively|[Ii]f|be|[Mm]aybe|[Pp]erhaps|possibly)\b"
)


def joint(text: str, earlier: Mention, later: Mention) -> str | None:
    """What joins two answers that are offered together; ``None`` if the later stands alone."""
    if not 0 <= later.start - earlier.end <= REACH:
        return None
    gap = text[earlier.end : later.start]
    if separator := _SEPARATOR.fullmatch(_LABEL.sub("", gap)):
        return r" \approx " if separator[2] else " or " if separator[1] else ", "
    if _CORRECTION.search(gap):
        return None
    clause = _CONCLUSION.split(gap)[-1]
    following = text[later.end : later.end + 120]
    # The condition may come after the box: "5 if zero counts, and 4 if it does not".
    conditional = re.match(rf"{_GAP},? ?(?:if|otherwise|assuming)\b", following)
    unsettled = clause == gap and (conditional or _UNSURE.search(following))
    return " or " if unsettled or _ALTERNATIVE.search(clause) or _after_or(clause) else None


def _after_or(clause: str) -> bool:
    """Whether "or" comes among the first or last words, as in "apples or about"."""
    words = re.findall(r"[a-z]+", clause)
    return "or" in words[:3] or "or" in words[-4:]


def label(text: str, mention: Mention) -> str:
    """The ``x =`` before a box, if there is one."""
    found = _LABEL.search(text, max(mention.start - 30, 0), mention.start)
    return f"{found[1]} = " if found else ""


def rival(text: str, first: Mention, last: Mention) -> str | None:
    """An unboxed value that is offered beside the answer: "48 or \\boxed{84}"."""
    after = text[last.end : last.end + 160]
    if _CUES.search(after) and (found := _RIVAL_AFTER.match(after)):
        # "90 minutes, or 1.5 hours" is one answer.
        unit, other = (measure(found[group] or "") for group in ("unit", "other"))
        if other is None or unit == other:
            return found["value"]
    before = text[max(first.start - 120, 0) : first.start]
    if _CUES.search(before, max(len(before) - 40, 0)) and (found := _RIVAL_BEFORE.search(before)):
        return found["value"]
    return None
