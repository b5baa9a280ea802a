"""Read the option letters that an answer or a gold names.

>>> letters(r"\\text{(C) } 42"), letters("A and D"), letters("(C) 4 or (D) 5")
('C', 'AD', None)
"""

import re
from functools import lru_cache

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
_HEDGE = r"\b(?:maybe|perhaps|possibly|otherwise|alternatively|unless|else|might be|could be)\b"
# An option's own text may name others, as "both A and B" and "vitamin C" do.
_RIVAL = (
    rf"(?:^|[\s,;/|])\(?[A-H] ?\)(?![-\w])(?<!\S\S[A-H]\))|{_OPTION} \(?[A-J]\b|[,;.] [A-H][.:] "
    r"| [B-H]\. .* [B-H]\. "
    rf"|^\W*(?:and |[A-H][.:] |[A-J]\W*$|[-+=^<>] ?\(?[A-J]\b)|^\W*{_OR}"
    rf"|^[^A-J]*(?:{_OR}|{_HEDGE})\W*[A-J]\b|{_HEDGE}\W*[A-J]\b|^ ?[=^]|^\W*no\W+[A-J]\b"
)
_DENIED = (
    r"(?i)^\W*(?:(?:is|was|seems) (?:not|wrong|incorrect|false)|isn't|cannot be|不[对是正]|错)"
)


def letters(answer: str) -> str | None:
    """Return the chosen letters in order, or ``None`` for a hedge or for what is no choice."""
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
        is_word = text.isalpha() and len(set(named)) < len(named)
        return None if is_word else "".join(sorted(set(named)))
    match = re.fullmatch(_LABELLED, text)
    if match is None:
        trailing = re.fullmatch(_TRAILING, text)
        return trailing["letter"] if trailing else None
    letter = (match["a"] or match["b"] or match["c"]).upper()
    rest = re.sub(rf"(?<![\w)])\(?{letter}\)(?!-)|, {letter}$", "", match["rest"])
    return None if re.search(_RIVAL, rest) or re.search(_DENIED, rest) else letter


@lru_cache(maxsize=4_096)
def gold_letters(gold: str) -> str | None:
    """Return the letters of a gold that holds nothing else: ``C``, ``(C)``, ``AC`` or ``A, C``."""
    if gold.isdecimal():  # Most golds are numbers.
        return None
    bare = re.sub(rf"{_STYLE}|[\s(),.、，]|and", "", gold[:60])
    in_order = re.fullmatch("A?B?C?D?E?F?G?H?I?J?", bare) and len(gold) < 60
    return letters(gold) if bare and in_order else None
