"""Tell a unit from a product of variables, as in ``85 kJ/mol`` and ``12\\,\\mu\\text{m}``."""

import re

from thinkworth.grading.units import SPELLED_UNITS, is_unit_symbol

_SPACE = r"(?: |~|\\[, ;:!])"
_UPRIGHT = r"\\(?:text|mathrm|textrm|rm|si|unit)(?![a-z])"
_PIECE = (
    rf"{_SPACE}|{_UPRIGHT}|\\(?:cdot|mu|Omega|AA)(?![a-z])|[A-Za-zμµΩΩÅÅ{{}}()/·⋅*²³⁻¹]"
    r"|\^-?\d|\^\{-?\d\}"
)
_TAIL = re.compile(rf"(?<=[\d}}$])(?P<tail>(?:{_PIECE}){{1,40}}+)(?P<end>[.$]*|\\\))$")
_ENDING = re.compile(
    r"(?:(?<![\\a-z])[A-Za-zΩΩÅÅ]{1,6}|Omega|AA)(?:\}|\^\{?-?\d|[ )$.²³⁻¹]|\\\))*$"
)
_SYMBOLS = {r"\mu": "u", "μ": "u", "µ": "u", r"\Omega": "Ω", "Ω": "Ω", r"\AA": "Å", "Å": "Å"}
_RAISED = str.maketrans("²³⁻¹", "23-1")
_MAX_TAIL = 80


def may_end_in_unit(text: str) -> bool:
    return _ENDING.search(text[-16:]) is not None


def with_upright_units(text: str, *, plain: bool) -> str:
    """Rewrite a closing unit as words. With ``plain``, it need not be typeset upright."""
    for match in _tails(text) if may_end_in_unit(text) else []:
        tail = match["tail"]
        upright = re.search(_UPRIGHT, tail) is not None
        spaced = re.match(rf"(?:{_UPRIGHT}\{{)?{_SPACE}", tail) is not None
        bare = re.sub(rf"{_UPRIGHT}|\^\{{-?\d\}}|\^-?\d|[²³⁻¹]+", _power, tail)
        for written, symbol in _SYMBOLS.items():
            bare = bare.replace(written, symbol)
        bare = re.sub(rf"{_SPACE}|\\cdot|[{{}}()·⋅*]", " ", bare)
        bare = re.sub(r"(?<=\bu) +(?=[A-Za-z])|(?<=\b[umkMG]) +(?=Ω)", "", bare)
        symbols = re.findall(r"[^\W\d]+", bare)
        if (
            not symbols
            or not all(map(is_unit_symbol, symbols))
            or bare.lstrip()[0] in "/^"
            or tail[0] == "{"
        ):
            continue
        # 42K and $5 M are sums of money, and 2nm and 2 \Omega may be products.
        ambiguous = symbols[0] in ("K", "M", "T") and (not spaced or "\\$" in text)
        mixed_case = not (symbols[0].islower() or symbols[0].isupper())
        if ambiguous or not (upright or (plain and (spaced or mixed_case))):
            continue
        words = re.sub(r"[^\W\d]+", lambda m: SPELLED_UNITS.get(m[0], m[0]), bare)
        return rf"{text[: match.start()]}\text{{ {words}}}"
    return text


def _tails(text: str) -> list[re.Match[str]]:
    """Return the endings of the text that follow a number and may be a unit, the longest first."""
    starts = range(max(len(text) - _MAX_TAIL, 1), len(text))
    matches = (_TAIL.match(text, at) for at in starts if text[at - 1] in "0123456789}$")
    return [
        m
        for m in matches
        if m and m["tail"].count("{") == m["tail"].count("}") and _is_complete(text[: m.start()])
    ]


def _is_complete(head: str) -> bool:
    """Whether a text is complete, and waits for no closing bracket or argument."""
    if re.search(r"\\[a-z]+[\^_]\{?\d+\}?$", head[-20:]):
        return False
    return head.count("{") == head.count("}") and head.count("(") == head.count(")")


def _power(match: re.Match[str]) -> str:
    """Strip the braces from a power, and drop a style command."""
    if match[0][0] in "\\^":
        return "" if match[0][0] == "\\" else match[0].replace("{", "").replace("}", "")
    return f"^{match[0].translate(_RAISED)}"
