"""Turn LaTeX, Unicode and plain text into the same tokens.

It skips only layout. Anything unknown becomes a token, which the parser then refuses.
"""

import re
from enum import Enum, auto
from functools import cache

from msgspec import Struct

from thinkworth.grading import vocabulary as known
from thinkworth.grading.limits import MAX_LENGTH, MAX_TOKENS, UnreadableError
from thinkworth.grading.parse.notation import respell
from thinkworth.grading.parse.numerals import number_pattern
from thinkworth.grading.units import SCALES, SI_SYMBOLS, UNIT_LETTERS, is_only_scientific, is_unit


class Kind(Enum):
    NUMBER = auto()
    DIGITS = auto()
    """The digits of a numeral with letters among them, as in ``2B7_{16}``."""
    LETTER = auto()
    FUNCTION = auto()
    WORD = auto()
    SIGN = auto()
    END = auto()


class Token(Struct, frozen=True, gc=False):
    kind: Kind
    text: str


OPENERS = known.word_set("( [ { ⦃ ⟨")
CLOSERS = known.word_set(") ] } ⦄ ⟩")

_FIXED = (
    {spelling: Token(Kind.SIGN, sign) for spelling, sign in known.SYMBOLS.items()}
    | {spelling: Token(Kind.LETTER, letter) for spelling, letter in known.LETTERS.items()}
    | {f"\\{spelling}": Token(Kind.FUNCTION, name) for spelling, name in known.FUNCTIONS.items()}
    | {sign: Token(Kind.SIGN, sign) for sign in "+(),_"}
)
# The scanner reads these as words, or passes over them, although they are signs' own spellings.
_UNFIXED = {spelling for spelling in _FIXED if spelling.isascii() and spelling.isalpha()} | {"$"}
_IN_SCAN = {spelling: token for spelling, token in _FIXED.items() if spelling not in _UNFIXED}
_OPENING_BRACE, _CLOSING_BRACE = Token(Kind.SIGN, "{"), Token(Kind.SIGN, "}")
_KINDS = {"number": Kind.NUMBER, "digits": Kind.DIGITS}
_ENDS_VALUE = known.word_set("} ) ° π / *")
_HYPHENATED = re.compile(r"-([a-z]{4,})")
_ARTICLE = re.compile(r" (?!and\b)[A-Z]?[a-z]{3}")


@cache
def _scanner(grouped: bool) -> re.Pattern[str]:
    return re.compile(
        r"(?P<simple>[{}()^_,]|\\(?!begin|end)[A-Za-z]+)"
        r"|(?P<digits>(?=[0-9A-F]{0,40}[A-F])[0-9A-F]{2,40}(?=_\{?(?:1[1-6])\b))"
        rf"|(?=[\d.])(?P<number>{number_pattern(grouped=grouped)})(?:(?:st|nd|rd|th)\b)?"
        r"|(?P<letters>[A-Za-z]+)"
        r"|(?P<environment>\\(?:begin|end)\{[a-zA-Z*]+\})(?:(?<=array\})\{[lcr| ]+\})?"
        r"|(?P<command>\\[A-Za-z]+)"
        r"|\\?\s+|\*\*"
        r"|(?P<sign>\\.|\.\.\.|\+/-|[<>=:]=|=>|.)"
    )


def tokenize(text: str, *, grouped: bool) -> list[Token]:
    """Split an answer. With ``grouped``, a comma before three digits marks thousands."""
    if len(text) > MAX_LENGTH:
        raise UnreadableError("it is too long")
    tokens: list[Token] = []
    # For each open brace: whether it belongs to a style command, and whether it holds words.
    braces = [(False, False)]
    style = None
    for count, match in enumerate(_scanner(grouped).finditer(respell(text))):
        if len(tokens) > MAX_TOKENS or count > 4 * MAX_TOKENS:
            raise UnreadableError("it is too long")
        piece = match[0]
        if token := _IN_SCAN.get(piece):
            tokens.append(token)
        elif piece == "{":
            braces.append((style is not None, braces[-1][1] if style is None else style))
            if style is None:
                tokens.append(_OPENING_BRACE)
        elif piece == "}":
            if len(braces) == 1 or not braces.pop()[0]:
                tokens.append(_CLOSING_BRACE)
        elif (group := match.lastgroup) is None or piece in known.LAYOUT:
            continue
        elif group == "letters":
            _add_letters(tokens, match, in_text=braces[-1][1])
        elif piece in known.TEXT_STYLES or piece in known.MATH_STYLES:
            style = piece in known.TEXT_STYLES
            continue
        else:
            tokens.append(Token(_KINDS.get(group, Kind.SIGN), match[group]))
        style = None
    return tokens


def _add_letters(tokens: list[Token], match: re.Match[str], *, in_text: bool) -> None:
    """Add a run of letters: a word, a function, a spelled sign or number, or a product."""
    run, last = match[0], tokens[-1] if tokens else _OPENING_BRACE
    word = run.lower()
    after_value = last.kind in (Kind.NUMBER, Kind.WORD) or last.text in _ENDS_VALUE
    if run in ("a", "an") and _ARTICLE.match(match.string, match.end()):
        return
    if after_value and _opens_compound(match):
        tokens.append(Token(Kind.WORD, word))
    elif len(run) == 1:
        upright_unit = run in UNIT_LETTERS and after_value and (in_text or last.text == "°")
        if upright_unit or last.text == "'" or (last.text == "/" and _ends_in_word(tokens[:-1])):
            tokens.append(Token(Kind.WORD, word))
        else:
            tokens.append(Token(Kind.LETTER, run))
    elif word in known.NUMBER_WORDS:
        _add_number_word(tokens, match)
    elif sign := known.SPELLED_SYMBOLS.get(word):
        tokens.append(_FIXED.get(sign) or Token(Kind.SIGN, sign))
    elif word in known.FUNCTIONS and not (after_value and _ends_unit(match)):
        tokens.append(Token(Kind.FUNCTION, known.FUNCTIONS[word]))
    elif in_text and run in SI_SYMBOLS and not is_unit(word):
        tokens.append(Token(Kind.WORD, run))  # Its case tells mJ from MJ.
    elif in_text or _is_english(match):
        if word not in ("the", "an"):
            tokens.append(Token(Kind.WORD, word))
    else:
        tokens.extend(Token(Kind.LETTER, letter) for letter in run[: MAX_TOKENS + 1])


def _opens_compound(match: re.Match[str]) -> bool:
    """Whether letters only describe a noun, as they do in "three-digit" and "y-intercepts"."""
    noun = _HYPHENATED.match(match.string, match.end())
    if noun is None or match.string[match.start() - 1] not in " {":
        return False
    tables = (known.NUMBER_WORDS, known.FUNCTIONS, known.SPELLED_SYMBOLS, SCALES)
    return not any(noun[1] in table for table in tables)


def _ends_in_word(tokens: list[Token]) -> bool:
    return bool(tokens) and tokens[-1].kind is Kind.WORD


def _ends_unit(match: re.Match[str]) -> bool:
    """Whether "min", "sec" or "floor" is a noun here, since no argument follows."""
    following = match.string[match.end() : match.end() + 3].strip(" }")
    return (is_unit(match[0]) or match[0] == "floor") and following[:1] in ("", ".", ",", "/")


def _add_number_word(tokens: list[Token], match: re.Match[str]) -> None:
    """Add a number, joining "twenty-five" into one."""
    value = known.NUMBER_WORDS[match[0].lower()]
    before = re.search(r"([A-Za-z]+ty)([- ])$", match.string[: match.start()][-9:])
    if before and 0 < value < 10 and (tens := known.NUMBER_WORDS.get(before[1].lower())):
        value += tens
        del tokens[-2 if before[2] == "-" else -1 :]
    tokens.append(Token(Kind.NUMBER, str(value)))


def _is_english(match: re.Match[str]) -> bool:
    """Whether letters outside ``\\text`` are a word ("27 apples") or a product (4abc)."""
    run, text = match[0], match.string
    word = run.lower()
    before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
    hyphenated = len(run) > 3 and before == "-" and text[: match.start() - 1][-3:].isalpha()
    if word in ("or", "and", "yes", "no") or (hyphenated and is_unit(word)):
        return True
    if word in known.SHORT_WORDS or (is_unit(word) and not is_only_scientific(word)):
        operand = text[: match.start()].rstrip()[-1:] in ("+", "-", "{", "(", "*")
        return not operand and text[match.end() :].lstrip()[:1] not in ("+", "-", "_")
    if len(run) < 3 or (run.isupper() and len(run) < 4) or after in ("^", "_") or before.isdigit():
        return False
    neighbours = ord(max(word)) - ord(min(word)) <= len(word) == len(set(word))
    return not neighbours and not set(word).isdisjoint("aeiouy")
