"""Respell the idioms of LaTeX and Unicode that span several tokens, before tokenising.

Each rule swaps one notation for another of the same meaning. None drops anything with a value.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from thinkworth.grading.parse.chinese import in_english

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0123456789+-n")
_LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉ₙ", "0123456789n")
_BLACKBOARD = dict(zip("RZNQC", "ℝℤℕℚℂ", strict=True))
# A gold that was decoded once too often has a tab for the \t of \text, and so on.
_ESCAPES = {"\t": r"\t", "\f": r"\f", "\b": r"\b", "\r": r"\r", "\a": r"\a"}

_MODULE = r"(?<![A-Za-z])(?:np|numpy|math|sp|sympy)\."
# Read as a quotient, dv/dt would equal v/t.
_D = r"\s?(?:d|\\mathrm\{d\}|\\partial)\s?"
_NAME = r"([A-Za-z](?:_\w)?|\\[A-Za-z]{2,7})\s?"
_DERIVATIVE = (
    rf"\\[dt]?frac\{{{_D}(?:\^\{{?(\d)\}}?\s?)?{_NAME}\}}\{{{_D}{_NAME}(?:\^\{{?\d\}}?)?\}}"
)

_Rule = tuple[str, str, str | Callable[[re.Match[str]], str]]


def _vulgar(match: re.Match[str]) -> str:
    top, bottom = unicodedata.normalize("NFKC", match[0]).split("⁄")
    return rf"\frac{{{top}}}{{{bottom}}}"


# A rule is tried only if its first string is in the text, and most answers need none.
_ASCII_RULES: tuple[_Rule, ...] = (
    ("'", r"^\s*('{1,3})([^']+)\1\.?\s*$", r"\2"),
    ("<", r"^\s*<<?([^<>=,]+)>>?\.?\s*$", r"\1"),
    ("\\SI", r"\\SI\{([^{}]+)\}\{([^{}\\]+)\}", r"\1\\text{ \2}"),
    (".log", rf"{_MODULE}log(2|10)\(", r"\\log_{\1}("),
    (".log", rf"{_MODULE}log\(", r"\\ln("),
    *((cue, rf"{_MODULE}(?=[A-Za-z])", " ") for cue in ("p.", "py.", "math.")),
    *((cue, _DERIVATIVE, r"\\derivative{\1\2;\3}") for cue in ("{d", "{ d", "partial")),
    ("partial_", rf"\\partial_\{{?(\w|\\[a-z]++)\}}?\s?{_NAME}", r"\\derivative{\2;\1}"),
    *((name, rf"\^(?:\\{name}\b|\{{\\{name}\}})", rf"\\{name} ") for name in ("dagger", "prime")),
    ("angle", r"(?<![A-Za-z\\])m ?(?=\\angle)", " "),
    ("/d", r"(?<![A-Za-z\\])d([A-Za-z])/d([a-z])\b", r"\\derivative{\1;\2}"),
    ("circ", r"(?:\{\})?\^\s?(?:\\circ|\{(?:\s|\\,)?\\circ\s?\})", "°"),
    ("^", r"(?<=\d)\^(?:o\b|\{o\})", "°"),
    ("{\\rm", r"\{\\rm\b", r"\\mathrm{"),
    ("{:}", r"\{:\}", ":"),
    ("U", r"(?<=[)\]]) ?U ?(?=[(\[])", "∪"),
    ("text{", r"(?<=\d)\\text\{(?:st|nd|rd|th)\}", " "),
    ("frac", r"frac\s?(\d)\s?(\d)", r"frac{\1}{\2}"),
    ("frac", r"frac\s?([a-zA-Z])\s?([a-zA-Z])", r"frac{\1}{\2}"),
    ("binom", r"binom\s?(\w)\s?(\w)", r"binom{\1}{\2}"),
    ("log_", r"log_(?!10\D)(\d)(?=\d+(?![\d ]*[\d(a-z]))", r"log_{\1}"),
    ("log_", r"log_(\d+) ", r"log_{\1}"),
    (
        "mathbb",
        r"\\mathbb\s?(?:\{\s?([RZNQC])\s?\}|([RZNQC]))",
        lambda m: _BLACKBOARD[m[1] or m[2]],
    ),
    ("}_", r"\\(?:text|mathrm|texttt)\{([0-9A-Z.]+)\}_", r"\1_"),
    (")_", r"\(([0-9A-Z.]+)\)_", r"\1_"),
    ("base", r"(?:\\[ ,]| |\\text\{|\(|in ){1,6}base(?:\\[ ,]|[ }]){1,3}(\d+)[)}]{0,2}", r"_{\1}"),
    ("^", r"\^\{?(?:\\(?:text|mathrm|rm)\s?\{?)?(?:st|nd|rd|th)\}{1,2}", " "),
    ("10^", r"(?<=\d) ?x ?(?=10\^)", "*"),
    ("**", r"(?<=[\w)])(?:\*\*(?=-?[\w(])| \*\* (?=-?[\w(]))", "^"),
    ("\\not", r"\\not\s?=", "≠"),
    ("\\not", r"\\not\s?\\in\b", "∉"),
    (" != ", " != ", "≠"),
    ("t.", r"\\(?:left|right)\.", " "),
    ("\\\\[", r"\\\\\[\d+\w\w\]", r"\\\\"),
    (".", r"(?i)(?<![a-z])([ap])\. ?m\b\.?", r"\1m"),
    ("odot", r"(?<=\d)(?:\\[ ,;]|[ ~])+M_\{?\\odot\}?$", r"\\text{ solar masses}"),
    *((cue, r"(?<=\d )([ck]?m)([23])$", r"\1^\2") for cue in ("m2", "m3")),
    ("(approx", r"\(approx(?:imately|\.)?\)", " "),
    ("such that", "such that", "where"),
    ("{S", r"\\text\{S\d+ ?: ?\}", " "),
    (
        "}}{",
        r"\\[dt]?frac\{(\\\w+\{ ?[a-z]{1,9}\})\}\{(\\(?:text|mathrm)\{ ?\w{1,9}\})\}",
        r"\1/\2",
    ),
    ("clock", r"(?<![:\d])(\d\d?)(?: |\\text\{ ?){1,2}o'clock", r"\1:00\\text{"),
    ("clock", "o'clock", " "),
    ("\\&", r"\\&", " and "),
    ("quad", r"(?<=\d) ?\\q?quad ?(?=[a-zA-Z](?:_\d)? ?=)", ", "),
    ("cent", r"per cent\b", "percent"),
    ("ve inf", r"(?i)positive inf", "inf"),
    ("{", r"\\(?:[hv]space|[hv]?phantom|color|textcolor)\{[^{}]{0,40}\}", " "),
    ("phantom", r"\\phantom ?-", " "),
    ("angle{", r"angle\{(\w{1,3})\}", r"angle \1"),
    ("\\\\", r"\\\\(?=[dt]?frac\{|sqrt\{|pi\b|circ\})(?![\s\S]*\\end)", r"\\"),
    ("\\l", r"\\(?:lor|land)\b", lambda m: f" {m[0][2:]} "),
    ("\\vee", r"\\vee\b", " or "),
    ("\\wedge", r"\\wedge\b", " and "),
)
_UNICODE_RULES: tuple[_Rule, ...] = (
    ("", r"^\s*[‘「『«]([^’」』»]+)[’」』»][.。]?\s*$", r"\1"),
    ("", "[！-～]", lambda m: unicodedata.normalize("NFKC", m[0])),
    ("", "[⁰¹²³⁴-⁹⁺⁻ⁿ]+", lambda m: f"^{{{m[0].translate(_RAISED)}}}"),
    ("", "[₀-₉ₙ]+", lambda m: f"_{{{m[0].translate(_LOWERED)}}}"),
    ("", "[¼-¾⅐-⅞]", _vulgar),
    ("", "[∛∜]", lambda m: r"\sqrt[3]" if m[0] == "∛" else r"\sqrt[4]"),
    ("", r"(?:\d[\u0304\u0305])+", lambda m: rf"\overline{{{m[0][::2]}}}"),
    ("", "[\U0001d400-\U0001d7ff℃℉]", lambda m: unicodedata.normalize("NFKC", m[0])),
)
_CONTROL = re.compile(r"\t(?=ext|imes|frac|an\b|heta)|\r(?=ight|floor|ceil)|[\f\x08\a](?=[a-z])")


def respell(text: str) -> str:
    if not text.isprintable():
        text = _CONTROL.sub(lambda match: _ESCAPES[match[0]], text)
    if not text.isascii():
        text = in_english(text)
    rules = _ASCII_RULES if text.isascii() else _UNICODE_RULES + _ASCII_RULES
    for cue, pattern, replacement in rules:
        if cue in text:
            text = _compiled(pattern).sub(replacement, text)
    return text


_compiled = cache(re.compile)
