"""Find the one value that a sentence gives, as in "She earns **$75** over 30 days"."""

import re

from thinkworth.grading import words as known
from thinkworth.grading.extract.numbers import FORMULA, FREE_NUMBER
from thinkworth.grading.units import is_unit
from thinkworth.grading.vocabulary import OPERATIONS, word_set
from thinkworth.grading.words import CJK

_BOLD = r"\*\*(.+?)\*\*"
_PREDICATE = rf"\b(?:is|are|was|equals) (?P<value>\**(?:{FORMULA}|{FREE_NUMBER})\**)"
QUALIFIER = (
    r"\b(?:not|never|or|either|maybe|perhaps|might|if|unless|otherwise|between|unknown)\b|n't\b"
    r"|\b(?:cannot|impossible|except|(?:there (?:is|are) no|^No)(?= [a-z]+ [a-z]))\b"
    r"|\b(?:at least|at most|(?:more|less|greater|fewer|larger|smaller) than"
    r"|exceeds?|above|below|beyond|almost|nearly|up to|(?:is|are|has|have) (?:over|under)) \W{0,3}$"
)
# In "she earns $75 over 30 days", the 30 belongs to the question.
_SETTING = (
    r"\b(?:in|over|after|for|within|during|on|than|all|the|his|her|its|their|each|every) \W{0,3}$"
)
# In "the number of pupils who are not late is 5", nothing is denied.
_COUNTED_OUT = r"(?i)(\bthe (?:\w+ )?(?:number of|probability) .*?)(?:\bnot\b|n't|\bor\b)"
# In "she must sell at least 15", the bound is what was asked for.
_ASKED_BOUND = r"(\b(?:needs?|must|can) (?!be\b)[a-z ]{0,40}?)at (?:least|most) "
_EARLIER_VALUE = r"^\W*\d.*[,;] "
_PREMISE = r"(?i)\W*(?:since|because|when|once|although|while|given)\b[^,]*$"
_VALUE_AFTER_ASSIGNMENT = r"^ ?[a-z,].* \$?\d"
_VALUE_IN_LATER_CLAUSE = r"(?:[,;] | and | but )(?!since|because|as ).*(?<! of )(?<! to )\b\d"
_SIGN_BEFORE = r"(?:\w\(|[+×÷<>≤≥≠^] ?|\b[a-z] ?[-*/] ?)$"
_SIGN_AFTER = r" ?[+×÷<>≤≥≠]| ?[-*/] ?[a-z]\b(?<!/[ghlms])|[abcnxyz]\b| times (?:the|its|that)\b"
_ALTERING = OPERATIONS | word_set("negative minus plus squared cubed factorial pi hundred")
_CHINESE_TOTAL = rf"\d[{CJK}]*(?:共|剩|需要)[{CJK}]{{0,4}}$"
TRIAL = r"\b(?:try|let|suppose|assume|check|step|case)\b"
MAX_SENTENCE = 400


def value_in(sentence: str) -> str:
    """Return the one value that a sentence gives, or else the whole sentence, for the parser."""
    if not sentence.isascii() and re.search(f"[{CJK}]", sentence):
        return _value_in_chinese(sentence)
    words = re.findall(r"(?<![\\\w{])[A-Za-z]{2,}\b(?![(^_])", re.sub(FORMULA, "", sentence))
    if len(words) < 2 or re.match(r"\W*[A-E][).]", sentence):
        return sentence
    if not (known.is_english(word.lower() for word in words) or _is_count(sentence, words)):
        return sentence  # Words that are not understood may change the number.
    predicates = list(re.finditer(_PREDICATE, sentence))
    if len(predicates) == 1 and re.fullmatch(r"(?: [a-z]+)?\W*", sentence[predicates[0].end() :]):
        # In "the remainder on division by $7$ is 3", the other numbers belong to the question.
        subject = sentence[: predicates[0].start()].replace("between", "")
        if not re.search(f"{QUALIFIER}|{_EARLIER_VALUE}", re.sub(_COUNTED_OUT, r"\1", subject)):
            return sentence[predicates[0].start("value") :].replace("**", "")
    for pattern in (_BOLD, FORMULA, FREE_NUMBER):
        numbers = [m for m in re.finditer(pattern, sentence) if re.search(r"\d", m[0])]
        if len(numbers) > 1:
            numbers = [m for m in numbers if not re.search(_SETTING, sentence[: m.start()])]
        if not numbers:
            continue
        before, after = sentence[: numbers[0].start()], sentence[numbers[0].end() :]
        sides = re.sub(_ASKED_BOUND, r"\1", before), f"{after}.".replace("between", "")
        qualified = any(re.search(QUALIFIER, side) for side in sides) or re.match(_PREMISE, before)
        # A value in bold or in a formula stands for its own clause, and not for a later one.
        later_value = _VALUE_AFTER_ASSIGNMENT if "=" in numbers[0][0] else _VALUE_IN_LATER_CLAUSE
        has_rival = numbers[1:] or (pattern is not FREE_NUMBER and re.search(later_value, after))
        if has_rival or qualified or _is_operand(before, after):
            break
        if pattern is _BOLD:
            return value_in(numbers[0][1].strip())
        # The next word may be a unit, and a unit may conflict.
        unit = after.split()[0].rstrip(",") if after.strip() else ""
        return f"{numbers[0][0]} {unit}" if is_unit(unit) else numbers[0][0]
    return sentence


def last_sentence(text: str) -> str:
    return re.split(r"\n|(?<=[.!?。])\s+(?=[A-Z])", text)[-1]


def _is_operand(before: str, after: str) -> bool:
    """Whether the signs or words on either side of a number make another value of it."""
    beside = [*before.split()[-2:], *(word for word in after.split()[:3] if word != "times")]
    if not _ALTERING.isdisjoint(word.rstrip(".,") for word in beside):
        return True
    ordinal = re.match(r"(?:st|nd|rd|th) (\w+)", after)
    if ordinal and ordinal[1].lower() in known.SEQUENCES:
        return True
    if any(known.alters(word.lower()) for word in after.split()[:1]):
        return True
    # "The successor of 9" is not 9, though "a total of 9" is.
    described = re.search(r"\b(?:is|are|equals) (?:the|an?) (\w+) of \W*$", before)
    if described and described[1] not in known.AMOUNTS:
        return True
    return bool(re.search(_SIGN_BEFORE, before[-8:]) or re.match(_SIGN_AFTER, after))


def _is_count(sentence: str, words: list[str]) -> bool:
    """Whether a sentence is a name, some verb, a number and a plural: "Joe juggles 5 balls"."""
    shaped = re.match(r"\W*[A-Z][a-z]+ [a-z]+s \W*\d[^a-z]* (?:[a-z]+ )?[a-z]+s\b", sentence)
    return bool(shaped) and not any(known.alters(word.lower()) for word in words)


def _value_in_chinese(sentence: str) -> str:
    numbers = list(re.finditer(FREE_NUMBER, sentence))
    if len(numbers) == 2 and re.search(_CHINESE_TOTAL, sentence[: numbers[1].start()]):
        numbers = numbers[1:]  # The first belongs to the question.
    if len(numbers) != 1 or re.search(known.CHINESE_QUALIFIERS, sentence.replace("分之", "")):
        return sentence
    # What follows is left for the parser, which knows units and measure words.
    lead = re.match(rf"(?:.*[{CJK}](?<![负号]))?", sentence[: numbers[0].start()])
    return sentence[lead.end() :] if lead else sentence
