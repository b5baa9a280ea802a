"""Finding an answer that has no box: after "The answer is", or as the last number."""

import re
from collections.abc import Iterator

from thinkworth.grading.boxes import Mention
from thinkworth.grading.limits import MAX_BOXES, MAX_LENGTH
from thinkworth.grading.units import is_unit

NUMBER = (
    r"(?:(?<![\w)}\]])[-−])?(?:\\?\$|[€£])?"
    r"(?:(?:\d{1,9} ?)?\\[dt]?frac\{\d{1,40}\}\{\d{1,40}\}|(?:\d{1,9} )?\d{1,40}/\d{1,40}"
    r"|\d\d?(?::\d\d)+|(?:\d{1,3}(?:(?:,|,\\!|\{,\}|\\,)\d{3})+(?!\d)|\d++)(?:\.\d+)?|\.\d+)"
    r"(?: ?\\?%| (?:thousand|million|billion)\b)?"
)
"""A number in running text, with its sign, currency and scale."""

# A number that is part of a name, a power or a root is not one on its own.
_FREE_NUMBER = re.compile(rf"(?<![\w^√.])(?<![\^_t]\{{){NUMBER}(?![\d^!√π²³½]| ?\\(?:pi|sqrt))")
_PHRASE = re.compile(
    r"answer(?:\*\*)?(?:(?: to [\w ]{1,30}?)? (?:is|would be|should be|must be|will be)\b:?| ?[:=>]"
    r"|(?<=final answer)(?=\*{0,2} ?\n)|(?<=# answer)(?= ?\n))"
    r"|####(?= ?\*{0,2}\\?\$?[-+.]?(?:\\\(|\d|\\[dt]?frac|\\sqrt)(?![\d.]*\. +\*{0,2}[a-z]))",
    re.IGNORECASE,
)
_DISPLAY = re.compile(r"\$\$(.+?)\$\$|\\\[(.+?)\\\]", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<![ap]\.m)(?<!\b[A-E])(?<!Mr)(?<!Mrs)(?<!Ms)\.(?=[\s*]|$)|\n|</|<\|")
_REASON = re.compile(r"(?:,| \(| -|—|;)? ?\b(?:since|because|which|as)\b")
_COMMENT = re.compile(r"(?:correct|right|consistent|reasonable|indeed correct|as follows)\b")
_FORMULA = re.compile(r"\$\$?(?!\d[\d.,]* [a-z]{2})[^$]+\$|\\\(.+?\\\)")
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{3,}")
_DOUBT = re.compile(
    r"\b(?:not|never|or|either|maybe|perhaps|might|if|unless|otherwise|between|at least|at most)\b"
    r"|n't\b|\b(?:more|less|greater|fewer|larger|smaller) than \W{0,3}$"
)
# In "she earns $75 over 30 days", the 30 belongs to the question.
_SETTING = re.compile(
    r"\b(?:in|over|after|for|within|during|on|than|all|of the|each|every) \W{0,3}$"
)
_MAX_SENTENCE = 400


def phrases(text: str) -> Iterator[Mention]:
    """What follows each answer phrase near the end of a text, last first."""
    floor, end = max(len(text) - MAX_LENGTH, 0), len(text)
    for _ in range(MAX_BOXES):
        cues = ("answer", "Answer", "ANSWER", "####")
        end = max(text.rfind(cue, floor, end) for cue in cues)
        if end < 0:
            return
        phrase = _PHRASE.match(text, end)
        if phrase and text[end - 1 : end] != "/":
            mention = _statement(text, phrase)
            if mention:
                yield mention


def last_number(text: str) -> Mention | None:
    for reach in (200, MAX_LENGTH):
        floor = max(len(text) - reach, 0)
        # Starting at a space keeps a number from being cut in two.
        floor = text.find(" ", floor) + 1 if floor else 0
        found = list(_FREE_NUMBER.finditer(text, max(floor, len(text) - reach)))
        if found:
            return Mention(found[-1].start(), found[-1].end(), _money(found[-1][0]))
    return None


def _statement(text: str, phrase: re.Match[str]) -> Mention | None:
    """The answer in the sentence that follows a phrase."""
    rest = text[phrase.end() : phrase.end() + MAX_LENGTH]
    body = rest.lstrip(" \t\r\n*:")
    start = phrase.end() + len(rest) - len(body)
    if not body or _COMMENT.match(body):
        return None
    if display := _DISPLAY.match(body):
        return Mention(phrase.start(), start + display.end(), (display[1] or display[2]).strip())
    stop = _SENTENCE_END.search(body)
    sentence = body[: stop.start()] if stop else body
    end = start + len(sentence)
    reason = _REASON.search(sentence, 1, _MAX_SENTENCE)
    if reason and re.search(r"\d|\$", sentence[: reason.start()]) is not None:
        sentence, end = sentence[: reason.start()], start + reason.start()
    # The markup before the answer was stripped with the phrase's own.
    bold = "**" if rest[: len(rest) - len(body)].endswith("**") and "**" in sentence else ""
    answer = _value_in(bold + sentence) if len(sentence) <= _MAX_SENTENCE else sentence
    return Mention(phrase.start(), end, _money(answer.strip(" *\t\r")))


def _value_in(sentence: str) -> str:
    """The one value that a sentence gives, or else all of it, for the parser to weigh."""
    if len(_WORD.findall(_FORMULA.sub("", sentence))) < 2:
        return sentence
    for pattern in (_BOLD, _FORMULA, _FREE_NUMBER):
        found = [m for m in pattern.finditer(sentence) if re.search(r"\d", m[0])]
        if len(found) > 1 or pattern is _FORMULA:
            found = [m for m in found if not _SETTING.search(sentence, 0, m.start())]
        if len(found) > 1:
            break
        if found:
            before, after = sentence[: found[0].start()], sentence[found[0].end() :]
            if _DOUBT.search(before) or _DOUBT.search(after + "."):
                break
            if pattern is _BOLD:
                return _value_in(found[0][1])
            # The next word may be a unit, and a unit may conflict.
            noun = re.match(r"°| (?!and\b|for\b|with\b|when\b|over\b|is\b)[a-z]{2,}", after)
            return found[0][0] + (noun[0] if noun and is_unit(noun[0].strip()) else "")
    return sentence


def _money(answer: str) -> str:
    """A lone dollar sign is money, and does not open a formula."""
    return answer.replace("$", r"\$") if answer.count("$") == 1 and r"\$" not in answer else answer
