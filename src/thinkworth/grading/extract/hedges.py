"""Tell whether the last answer is listed with, hedged with or a correction of an earlier one.

\\boxed{2} and \\boxed{3}                        a list of two
if order counts, \\boxed{6}; if not, \\boxed{3}   two offered, which no single gold equals
\\boxed{6}. That was wrong, so \\boxed{3}         the last alone
\\boxed{6} oder \\boxed{3}                       two offered, as nothing shows a step between
"""

import re

from thinkworth.grading import words as known
from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.cues import CLOSING, OPENING, cues, has_cue
from thinkworth.grading.extract.numbers import NUMBER
from thinkworth.grading.units import measure

LISTED, OFFERED, ROUNDED = ", ", " or ", r" \approx "
REACH = 300
"""An answer stands alone if more than this many characters part it from the one before."""

# Most replies need none of these patterns, so they are left to `re` to compile on first use.
_LAYOUT = r"\\\\\[\dpt\]|[\s$*~&}]|\\[\[\](),;:! \\]|\\(?:q?quad|newline)\b|\\(?:text|mbox) ?\{"
_GAP = rf"(?>(?:{_LAYOUT})*)"
_NAME = r"[A-Za-z](?:_\{?\w{1,3}\}?)?(?:\([a-z]\))?|\\[a-z]{2,7}|\([a-z](?:, ?[a-z]){1,4}\)"
_LABEL = rf"(?<![\w^+*/-])({_NAME}) ?={_GAP}$"
_SEPARATOR = rf"""(?ix) (?>(?: {_LAYOUT.replace(" ?", "[ ]?")} | [,;.()/•，、；和-] | \\approx | ≈
    | \b(?:and|or|also|as\ well\ as|versus|vs|approximately|about)\b | \b[a-e1-9][).] )*)"""
_WORKING = r"\\Rightarrow|\\implies|=[^=]*=|\b[a-z]{2,} [a-z]{2,} [a-z]{2,}|[=}][^=}]*\.$"
_WITHDRAWAL = r"""(?ix) (?<!if\ I\ am\ ) (?<!if\ I'm\ ) (?<!if\ that\ is\ ) (?<!if\ that's\ )
    \b(?: wrong | mistaken? | error | incorrect | correct(?:ion|ed|ing) | slip | oops | forgot
    | misse[sd] | mis(?:count|read|calculat)\w* | scratch\ that | take\ that\ back | overlooked
    )\b | 错了 | 不对 | 更正
    | \b(?: wait | actually, | hold\ on | or\ rather | on\ reflection | ignored
    | (?:over|double|under)[-\ ]?count\w* | re-?(?:check|count|comput|calculat|do)\w*
    | (?:true|correct|right)\ (?:answer|value|count|total) )\b | \b(?:no|sorry)[,:]"""
_ALTERNATIVE = r"""(?ix) \b(?: otherwise | alternatively | maybe | perhaps | possibly | unless
    | (?:might|could)(?!\ (?:not|expect|think|guess)) | may\ (?:also\ |well\ )?be | else | depending
    | assuming | equally | in\ the\ case | should\ (?:they|it|we) | another\ gives | interpretation
    | also\ (?:possible|plausible|valid|be) | (?:under|on|in)\ the\ other
    | (?:another|other|second|alternat\w+|different)\ (?:read|interpret|possib|answer|guess)\w*
    # "If we double it" is a step of the working, and no condition.
    | (?<!check\ )(?<!see\ )if(?!\ (?:and\ only|(?:we|you|I)\ (?:now\ |then\ )?
        (?:add|sum|multipl|divid|subtract|doubl|halv|squar|plug|substitut|simplif|combin|conver)))
    )\b"""
_FRESH_START = r"""(?x) (?i:\b(?:so(?!\ that)|thus|hence|therefore|since|because)\b)
    | (?:[.?!]\s+|\n\n)(?=[\#*-]|(?!Then|In\ that|That\ would)[A-Z])"""
_UNSURE = r"""(?ix) \b(?: not\ sure | unsure | can(?:no|')t\ (?:decide|tell) | ambiguous | unclear
    | either\ (?:is|one|could|may) | depend(?:s|ing)\ on | one\ of\ (?:these|the\ two)
    | (?:not|n't)\ know | your\ pick | which\ (?:one\ )?is\ (?:meant|intended|right|correct)
    | (?:both\ are|also|equally)\ (?:be\ )?(?:possible|plausible|valid|likely) )\b"""

_LETTER = r"(?-i:\([A-J]\)|\b[A-J]\b(?! (?!or|if)[a-z]|['’]))"
VALUE = rf"(?P<value>\$[^$\n]{{1,40}}\$(?!\d)|\\\([^\n]{{1,40}}?\\\)|{NUMBER}|{_LETTER})"
_MAYBE = r"(?:(?:maybe|perhaps|possibly|else|it is|it's|it (?:could|might|may)(?: also)? be),? )"
_WHY = r"(?:,? ?(?:if [^.;\n]{1,80}?|(?:since|because|assuming) [^.;,\n]{1,80},))"
_OR = known.any_of(known.OR_WORDS)
_ENDS = r"(?![A-Za-z\d^/]|\.\d| ?[-+*×=\\^] ?\w)"
_OFFERED_AFTER = (
    rf"(?i){_GAP}(?:[a-z]++\b)??{_GAP}{_WHY}?[,;.，]? ?[(（]?"
    rf"(?:(?:or|otherwise|alternatively|{_OR}),?(?:\}}|\\q?quad|\\? )*{_MAYBE}?"
    rf"|(?:(?:but|though|although|however,) )?{_MAYBE}"
    r"|(?:and|but|though|although) "
    r"(?=\S+ (?:is|are|seems|could be) (?:also|both|possible|plausible|equally)))"
    rf"{VALUE}{_ENDS}"
)
_OFFERED_BEFORE = (
    rf"(?i)(?<![A-Za-z\d_^{{/.,:])(?<![-+*×/] ){VALUE}{_GAP}(?:if [^.;\n]{{1,80}}?)?[,;.]?{_GAP}"
    rf"(?:or|otherwise|if not|if it (?:does not|doesn't|is not)|{_OR}),?{_GAP}{_MAYBE}?{_GAP}$"
)
# These find a box in a row of numbers. Numbers before it may be a sequence, so they count as
# rivals only if a word calls them candidates.
_ROW_AFTER = (
    rf"(?:\$|\\\))? ?(?:[,;] |[，、|/→] ?|-> ?|to |(?<= )(?=\d)){VALUE}"
    r"(?:[,;，、]|[.。]?\s*$|\.\s| ?[|/]| or | and | \d|\\?\})"
)
_ROW_BEFORE = (
    r"(?i)(?:one of|any of|among|between|candidates|possibilities|guesses|options"
    r"|possible \w+|(?:could|might|may) be|answers? (?:is|are))(?: are| include| these)?:? [\\{$]*"
    rf"{VALUE}(?:, \$?{NUMBER}\$?){{0,12}}(?:,|,? and| ?[|/]){_GAP}$"
)
OR_CUES = cues("or otherwise if", *known.OR_WORDS)
_IMPLIES = r"=|\\(?:Rightarrow|Longrightarrow|implies|therefore|iff|to|rightarrow)\b|[⇒⟹→∴]"
_AS_WELL = r"\b(?:(?:also|can|may)(?: [a-z]+)?|as \w+ as|there is|another(?: \w+)? is)$"
_NUMBERED_ANSWER = r"(?i)^\W*(?:answer|solution) \d\W*$"
_UNSPACED_STEPS = known.ANSWER_NOUNS | {word for word in known.STEPS if word >= known.CJK[0]}
_POINTERS = ("that", "this", "it", "them")
_CANDIDATE = r"(?i)\b(?:option|candidate|guess|possibility|alternative|attempt|version|backup)\b"


def joint(text: str, earlier: Mention, later: Mention, *, boxed: bool = True) -> str | None:
    """Return the text that joins two answers given together, or ``None`` if the later wins."""
    if not 0 <= later.start - earlier.end <= REACH:
        return None
    gap = text[earlier.end : later.start]
    if earlier.text == later.text and "nswer" in gap:
        return None  # It is only repeated, as the answer.
    if re.fullmatch(_SEPARATOR, re.sub(_LABEL, "", gap) if "=" in gap else gap):
        if re.search("approx|≈|about", gap):
            return ROUNDED
        if re.search(r"(?i)\bor\b", gap):
            return OFFERED
        # Some models box each line of their working.
        stacked = "\n" in gap and re.fullmatch(_GAP, gap)
        return None if stacked and re.search(_WORKING, (earlier.text or "")[-REACH:]) else LISTED
    following = text[later.end : later.end + 120]
    if withdraws(gap) or is_conversion(gap, following):
        return None
    if offers(gap) or (boxed and earlier.text != later.text and not _is_step(text, earlier, later)):
        return OFFERED
    clause = re.split(_FRESH_START, gap)[-1]
    words = re.findall(r"[a-z]+", clause.lower())
    # The condition may come last: "5 when zero counts, and 4 when it does not".
    conditions = "if|otherwise|assuming|when" if "when" in words else "if|otherwise|assuming"
    unsettled = re.match(rf"{_GAP},? ?(?:{conditions})\b", following)
    guessed = "best guess" in text[max(earlier.start - 30, 0) : earlier.start] and clause == gap
    return OFFERED if unsettled or guessed or re.search(_UNSURE, following) else None


def offers(lead: str) -> bool:
    """Whether the words that lead up to an answer make it an alternative to an earlier one."""
    clause = re.split(_FRESH_START, lead)[-1]
    words = re.findall(r"[a-z]+", clause.lower())
    foreign = re.search(rf"(?i){_OR}", clause[:12] + " " + clause[-24:])
    return bool(foreign or re.search(_ALTERNATIVE, clause)) or "or" in words[:3] + words[-4:]


def _is_step(text: str, earlier: Mention, later: Mention) -> bool:
    """Whether the text between two boxes clearly leads from one result on to the next."""
    gap, before = text[earlier.end : later.start], text[max(earlier.start - 40, 0) : earlier.start]
    words = re.findall(r"(?<![\\\w])[^\W\d]{2,}", gap.lower())
    if len(words) < 4 and re.search(_CANDIDATE, gap):
        return False
    if re.search(_NUMBERED_ANSWER, gap):
        return False
    contents = [(box.text or "")[-REACH:] for box in (earlier, later)]
    values = not any(re.search(r"[=<>]|\\(?:text|[lg]e|in\b)", content) for content in contents)
    if values and words and gap.isascii() and not re.search(r"[\d=]", gap):
        return _names_another(gap, before, words)
    has_step = not known.STEPS.isdisjoint(words) or any(w in gap.lower() for w in _UNSPACED_STEPS)
    has_verb = not known.VERBS.isdisjoint(words[1:])
    if has_step or has_verb or (len(words) > 2 and known.is_english(words)):
        return True
    if re.search(_IMPLIES, gap):
        # One number does not equal or imply another, unless something is done to it.
        worked = re.search(r"\d|[A-Za-z] ?=", gap) or re.search(
            r"(?:[-+*/×]|times|cdot) ?$", before
        )
        numbers = all(re.fullmatch(NUMBER, content) for content in contents)
        return bool(worked) or not (numbers or (values and "=" not in gap))
    labelled = rf"\w\w\**:{_GAP}$"
    return bool(re.search(labelled, gap) and re.search(labelled, before))


def _names_another(gap: str, before: str, words: list[str]) -> bool:
    """Whether the words between two numbers make the later one a new quantity or the result."""
    lead = re.sub(_LAYOUT, " ", gap).strip(" .,;").lower()
    if re.search(_AS_WELL, lead) or re.sub(_LAYOUT, " ", before).rstrip().lower().endswith(lead):
        return False  # The same words offer both.
    if not known.STEPS.isdisjoint(words):
        return len(words) > 1 or re.search(r"[.:\n]", gap) is not None
    if lead.endswith(":"):
        return not re.search(r"(?:^|\W)\w:$", lead) and (len(words) > 1 or ":" in before)
    return known.is_english(words) and (
        any(map(known.is_verb, words[1:])) or (len(words) > 4 and words[-1] not in _POINTERS)
    )


def contrasts(gap: str) -> bool:
    """Whether two boxes are "this, not that"."""
    contrast = rf"{_GAP}(?:\w+)??,? ?\(?(?:and |but )?(?:not|rather than|instead of){_GAP}"
    return len(gap) < REACH and re.fullmatch(contrast, gap) is not None


def is_conversion(after_one: str, after_other: str) -> bool:
    """Whether two numbers have different units, as in "90 minutes, or 1.5 hours"."""
    units = [re.match(rf"{_GAP}([a-z]*)", after) for after in (after_one, after_other)]
    one, other = (measure(unit[1]) if unit else None for unit in units)
    return other is not None and one is not None and one != other


def withdraws(text: str) -> bool:
    """Whether a text takes back or corrects what came before it."""
    return re.search(_WITHDRAWAL, text) is not None


def label(text: str, mention: Mention) -> str:
    """Return the ``x =`` before a box, if there is one."""
    before = text[max(mention.start - 30, 0) : mention.start]
    match = re.search(_LABEL, before) if "=" in before else None
    return f"{match[1]} = " if match else ""


def alternative(text: str, first: Mention, last: Mention) -> str | None:
    """Find an unboxed value that is offered beside the answer, as in ``48 or \\boxed{84}``."""
    after = text[last.end : last.end + 160]
    if after.strip(CLOSING):
        if match := re.match(_OFFERED_AFTER, after):
            return None if is_conversion(after, after[match.end() :]) else match["value"]
        if match := re.match(_ROW_AFTER, after):
            return match["value"]
    before = text[max(first.start - 120, 0) : first.start]
    lead = before.rstrip(OPENING)
    if lead.endswith((":", "=", ".")):
        return None
    if has_cue(lead[-32:], OR_CUES) and (match := re.search(_OFFERED_BEFORE, before)):
        return match["value"]
    match = re.search(_ROW_BEFORE, before) if lead.endswith((",", "and", "|", "/")) else None
    return match["value"] if match else None
