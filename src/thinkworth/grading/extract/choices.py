"""The option letters that an answer names, whatever the options say.

>>> letters(r"\\text{(C) } 42"), letters("A and D"), letters("(C) 4 or (D) 5")
('C', 'AD', None)
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.limits import MAX_BOXES
from thinkworth.grading.words import CJK, OR_WORDS, any_of

_MAX_LENGTH = 1_000
_STYLE = (
    r"\\(?:text[a-z]{0,6}|math[a-z]{2,3}|mbox|boxed|q?quad|left|right|[ ,;:!()\[\]])|\\?[{}]"
    r"|[$*`~'\"]"
)
_BRACKETS = str.maketrans("（）【】［］[]：，、．。", "()()()():,,..")
_OPTION = r"(?i:options?|choices?|letter|选项)"
_LEAD = (
    r"(?i:(?:the )?(?:(?:correct|final) )?answers?(?: is| are)?:? )?(?:(?:most )?likely )?"
    rf"(?:(?:- )?{_OPTION}:? ?)?"
)
_LETTER = r"\( ?[A-J] ?\)|[A-J]\)?"
_LIST = rf"(?:{_LETTER})(?:(?: ?(?:,|;|\\?&|和|(?:, )?and) ?| ?)(?:{_LETTER})){{0,9}}"
_LABELLED = (
    r"(?:\( ?(?P<a>[A-Ja-h]) ?\)|(?P<b>[A-Ja-h]) ?\)|(?P<c>[A-J])"
    rf"(?: ?[.:](?!=)|,(?! ?\(?(?!(?P=c))[A-J]\b)"
    rf"| [-–—](?= [A-Za-z]{{3}}| ?[\d.]+ [A-Za-z])| ?[–—]| (?=\()|(?=[{CJK}])))(?P<rest>.*)"
)
_TRAILING = rf"-?[\d.,/]+(?: [a-z]+)?,? \( ?(?:{_OPTION} )?(?P<letter>[A-E]) ?\)"
_OR = rf"(?:\bor\b|/|\||{any_of(OR_WORDS)})"
_DOUBT = r"\b(?:maybe|perhaps|possibly|otherwise|alternatively|unless|else|might be|could be)\b"
# An option's own text may name others, as "both A and B" and "vitamin C" do.
_RIVAL = (
    rf"(?:^|[\s,;/|])\(?[A-H] ?\)(?![-\w])(?<!\S\S[A-H]\))|{_OPTION} \(?[A-J]\b|[,;.] [A-H][.:] "
    rf"|^\W*(?:and |[A-H][.:] |[A-J]\W*$|[-+=^<>] ?\(?[A-J]\b)|^\W*{_OR}"
    rf"|^[^A-J]*(?:{_OR}|{_DOUBT})\W*[A-J]\b|{_DOUBT}\W*[A-J]\b|^ ?[=^]|^\W*no\W+[A-J]\b"
)
_DENIED = (
    r"(?i)^\W*(?:(?:is|was|seems) (?:not|wrong|incorrect|false)|isn't|cannot be|不[对是正]|错)"
)

_STATEMENT = r"""(?x)
    (?i:(?:correct|right|best|final|matching|closest)\ (?:option|choice|statement)s?
        (?:\*\*)?(?:\ is|\ are|:)
      | (?:choose|select|pick|matches|corresponds\ to|is)\ \**(?:option|choice)
      | (?:\bI|\bwe)(?:'d|\ would|\ will)?\ (?:choose|select|pick|go\ with) | [故应所以题此]选择?
      | 正确的?选项[是为] | 选项(?=[A-J](?:正确|符合题意))
      | (?:matches|corresponds\ to)(?=\ \**\([A-J]\)) )
    (?=[\s*:：$\\(（]{0,12}(?:text[a-z]{0,2}\{\(?|(?i:option)\ )?[A-J](?![A-Za-z']))
    | (?:(?i:option|choice)|(?:So|Thus|Hence|Therefore),?)
      (?=\ \**\(?[A-J]\)?\**\ is\ (?:the\ )?(?:correct|right|best|answer)\b)
    | \((?i:option|choice)(?=\ [A-J]\)\W{0,4}\Z)"""
_UNSTATED = r"(?i)\b(?:if|not|whether|might|could|maybe|perhaps|or|suppose)\b[^.\n]*$|n't [^.\n]*$"


def letters(answer: str) -> str | None:
    """The letters chosen, in order; ``None`` for a hedge, or for what is no choice."""
    if len(answer) > _MAX_LENGTH:
        return None
    if len(answer) == 1:
        return answer if "A" <= answer <= "J" else None
    text = " ".join(re.sub(_STYLE, " ", answer.replace("（", " (")).translate(_BRACKETS).split())
    text = re.sub(rf"({_OPTION} [A-J])(?: [-–—])? (?=\d)", r"\1: ", text)
    text = re.sub(f"^{_LEAD}", "", text).rstrip(". ")
    if re.fullmatch(_LIST, text):
        named = re.findall("[A-J]", text)
        # Several boxes may repeat a letter, but AAB is a word or a product.
        return None if re.search(r"([A-J]).*\1", text) and text.isalpha() else _sorted(named)
    match = re.fullmatch(_LABELLED, text)
    if match is None:
        trailing = re.fullmatch(_TRAILING, text)
        return trailing["letter"] if trailing else None
    letter = (match["a"] or match["b"] or match["c"]).upper()
    rest = re.sub(rf"(?<![\w)])\(?{letter}\)(?!-)|, {letter}$", "", match["rest"])
    return None if re.search(_RIVAL, rest) or re.search(_DENIED, rest) else letter


@lru_cache(maxsize=4_096)
def gold_letters(gold: str) -> str | None:
    """The letters of a gold that is nothing else: ``C``, ``(C)``, ``AC`` or ``A, C``."""
    if gold.isdecimal():  # most golds, and too many for the cache
        return None
    bare = re.sub(rf"{_STYLE}|[\s(),.、，]|and", "", gold[:60])
    in_order = re.fullmatch("A?B?C?D?E?F?G?H?I?J?", bare) and len(gold) < 60
    return letters(gold) if bare and in_order else None


def stated_choices(text: str) -> Iterator[Mention]:
    """The options that a text settles on without calling them an answer, last first."""
    for match in list(re.finditer(_STATEMENT, text))[: -MAX_BOXES - 1 : -1]:
        if re.search(_UNSTATED, text[max(match.start() - 60, 0) : match.start()]):
            continue
        following = text[match.end() : match.end() + 200].lstrip(" \n*:：")
        clause = re.split(r"\n|[.。](?:\s|$)", following)[0]
        named = re.sub(
            r"(?: is (?:the )?(?:correct|right|best|answer)\b|,? (?:as|since|because) ).*",
            "",
            clause,
        )
        yield Mention(match.start(), match.end() + len(clause), named.strip(" *:："))


def _sorted(named: list[str]) -> str:
    return "".join(sorted(set(named)))
