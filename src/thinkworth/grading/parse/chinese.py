"""Translate the Chinese words in an answer into the English that the parser knows.

A word that is not known is left as it is, and the parser then refuses it.
"""

import re

from thinkworth.grading.words import CHINESE, CHINESE_COUNTERS, CHINESE_QUALIFIERS, CJK

_KNOWN = "|".join(sorted((word for word in CHINESE if re.match(f"[{CJK}]", word)), key=len)[::-1])
_COUNT = rf"[{CHINESE_COUNTERS}](?:(?![或和与及且])[{CJK}])*"
_SUBJECT = rf"^(\s*(?:\\text\{{)?\s*)([{CJK}]{{1,12}}(?:为|是|等于))"
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_PLACES = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}
_DIGIT = f"[{''.join(_DIGITS)}十]"
# 一共 is "in all", 千米 a kilometre, and 二次 before a noun "quadratic".
_NUMERAL = rf"(?!一共){_DIGIT}(?:{_DIGIT}|[百万亿]|千(?![米克]))*+(?!次[{CJK}])"
_MAX_NUMERAL = 24
_PUNCTUATION = str.maketrans("、。", ",.")


def in_english(text: str) -> str:
    if max(text) < "、":
        return text
    # Beside digits, 一 and 两 are words: "5, 两者都是".
    if not re.search(r"\d", text):
        text = re.sub(_NUMERAL, _in_digits, text)
    text = re.sub(
        r"(?<!\d)(\d+)(?:\\text\{分之\}|分之)(\d+)", r"\\frac{\2}{\1}", text.translate(_PUNCTUATION)
    )
    text = re.sub(_SUBJECT, _without_subject, text)
    return re.sub(f"(?P<known>{_KNOWN})|{_COUNT}", _translate, text)


def _in_digits(match: re.Match[str]) -> str:
    numeral = match[0]
    # In speech, 一百五 is 150, and 三四 is three or four.
    unclear = len(numeral) > _MAX_NUMERAL or re.search("[百千万亿][^零十百千万亿]$", numeral)
    value = None if unclear else _value(numeral)
    return numeral if value is None else str(value)


def _value(numeral: str) -> int | None:
    for sign, place in _PLACES.items():
        if sign in numeral:
            high, _, low = numeral.partition(sign)
            count, rest = _value(high or "一"), _value(low.removeprefix("零") or "零")
            return None if count is None or rest is None or rest >= place else count * place + rest
    return _DIGITS.get(numeral)


def _without_subject(match: re.Match[str]) -> str:
    """Drop the words before "is", which only name the value, unless they also qualify it."""
    return match[0] if re.search(CHINESE_QUALIFIERS, match[2]) else match[1]


def _translate(match: re.Match[str]) -> str:
    if not match["known"]:
        return match[0] if re.search(CHINESE_QUALIFIERS, match[0]) else r"\text{ items }"
    word = CHINESE[match[0]]
    return rf"\text{{ {word} }}" if word[0].isalpha() else f" {word} "
