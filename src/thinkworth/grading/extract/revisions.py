"""Find an answer that a reply gives after its last box."""

import re

from msgspec import Struct

from thinkworth.grading.extract import hedges
from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.cues import CLOSING, cues, has_cue
from thinkworth.grading.extract.fields import answer_field
from thinkworth.grading.extract.markup import without_markup
from thinkworth.grading.extract.phrases import phrases
from thinkworth.grading.words import ANSWER_NOUNS, TURNS, any_of

_REACH = 2_000
"""A reply that goes on for this many characters after its box has wandered off its problem."""
_MAX_WORDS = 6
"""In a longer sentence, the number that is picked out may not be the answer."""
_LABEL = r"(?i)(?:final |correct |最终|(?:^|\n)\W*)$"
_MAX_TURN = 200
"""An ending of more characters than this is a check or a remark, whatever value it ends on."""
_TRUE_ONE = r"\b(?:correct|real|true|right) (?:one|result|value|total|number|count) is"
_RESTATED = (
    r"(?i)(?:(?<!\bas )(?<!since )(?<!because )\b(?:it|answer|result|value|total)"
    r"(?: is|['’]s| (?:should|must|would) be)|\b(?:should be|make that|I meant?)"
    r"|\b(?:so|actually|instead|wait|thought|no|sorry),?"
    rf"|{_TRUE_ONE}|\b(?:correction|right|correct|final|edit|that):)"
    r" (?:actually |really )?"
    rf"\**{hedges.VALUE}\**(?: \w+)?[.!]?\s*$"
)
_TURN = rf"(?i){any_of(TURNS)}|^\W*(?:not|isn't|should be)\b|\bI mean\b|{_TRUE_ONE}"
PHRASE_CUES = cues("answer answers ans final", *ANSWER_NOUNS)
_RESTATING_CUES = cues(
    "it should make mean correct real true right value result total one that", *TURNS
)
_LAST_VALUE = re.compile(r"[\d$)%}]\**(?: \w+)?[.!]?\s*$")


class Revision(Struct, frozen=True, gc=False):
    answer: str
    replaces: bool
    """Whether it is a correction or the declared final answer, and not a second offer."""
    settles: bool = False
    """Whether it is stated as the answer, which decides between values that a box left open."""


def revision(text: str, box: Mention) -> Revision | None:
    ending = text[box.end : box.end + _REACH]
    if len(ending) == _REACH or not ending.strip(CLOSING):
        return None
    if not ("####" in ending or has_cue(ending, PHRASE_CUES) or may_restate(ending)):
        return None
    ending = without_markup(ending)
    if (field := answer_field(ending)) and field.text:
        return Revision(field.text, replaces=True, settles=True)
    phrase = next(phrases(ending), None)
    if phrase and phrase.text:
        lead, sentence = ending[: phrase.start], ending[phrase.start : phrase.end]
        wordy = len(re.findall(r"(?<![\\\w])[A-Za-z]{2,}", sentence)) > _MAX_WORDS
        is_final = re.search(r"(?i)final $", lead) and sentence.endswith(f"is {phrase.text}")
        if wordy and not is_final:
            return None
        if hedges.is_conversion(ending, phrase.text.lstrip("0123456789.,")):
            return None
        settles = not hedges.offers(lead + sentence[0])
        declared = settles and re.search(_LABEL, lead[-12:])
        return Revision(phrase.text, bool(declared) or hedges.withdraws(lead), settles)
    restated = may_restate(ending) and re.search(_RESTATED, ending[-80:])
    if restated and hedges.withdraws(ending):
        return Revision(restated["value"], replaces=True)
    if restated and len(ending) < _MAX_TURN and re.search(_TURN, ending):
        return Revision(restated["value"], replaces=not hedges.offers(ending))
    return None


def may_restate(ending: str) -> bool:
    return _LAST_VALUE.search(ending[-24:]) is not None and has_cue(ending[-80:], _RESTATING_CUES)
