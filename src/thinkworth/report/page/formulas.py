"""Typeset LaTeX as MathML, unless typesetting could change what it says.

Models and benchmarks mix LaTeX with plain notation, which TeX reads differently from a person:
``1 2/3`` loses its space, and ``2^10`` raises only the 1. Such a formula is left as it was written.
"""

import re
from functools import lru_cache

from math_core import LatexError, LatexToMathML

MAX_LENGTH = 4000
MAX_DEPTH = 30

_CONVERTER = LatexToMathML(fancy_error=False, macros={"dotsb": r"\cdots", "dotsm": r"\cdots"})

_TEXT = re.compile(
    r"\\(?:text[a-z]*|mbox|operatorname|begin|end|tag)\s*\{[^{}]*\}(?:\{[lcr| ]*\})?"
)
_COMMAND = re.compile(r"\\[A-Za-z]+")
_WORD = r"(?:[A-Za-z][a-z]{2,}|or|is|to|of|in|if|on|at|as|so|no)"
_WORDS = re.compile(rf"(?<![A-Za-z])(?:{_WORD}[,.:;]?\s+[\w(]|[\w)][,.:;]?\s+{_WORD}(?![A-Za-z]))")
_MISREAD = re.compile(
    r"""
      (?<![\^_]) \d \s+ \.?\d                             # 1 2/3
    | [\^_] \s* (?: \d[.]?\d | [-+] \s* [\w\\(] | \( )    # 2^10, 10^-3, 2^(n+1)
    | [\^_] [A-Za-z]{2,} (?! [A-Za-z]* [\^_] )            # x_max, though not a_nx^n
    | \\sqrt \s* (?: \d[.]?\d | [-(] | [A-Za-z]{2} )      # \sqrt 16, \sqrt(2)
    | \\[dt]?frac \s* (?: \d{3} | \( )
    | (?: ^ | [=<>(,:] | \\in ) \s* \{ [^{}]+ , [^{}]* \} # a set, whose braces would vanish
    | (?<! [\\\w}] ) ~ \s* \d                             # about 5
    """,
    re.VERBOSE,
)
_HIDES_TEXT = re.compile(
    r"\\(?:[hv]?phantom|\w*color\w*|(?:math)?[lrc]lap|smash|m?kern|[hm]skip|[hm]space\s*\{\s*-"
    r"|raisebox|(?:re)?newcommand|providecommand|[egx]?def|let|href|label|(?:eq)?ref)(?![A-Za-z])"
    r"|(?:\\!\s*){3}"
)


def has_words(latex: str) -> bool:
    """Say whether there is prose outside ``\\text``, whose spaces TeX would drop."""
    return bool(_WORDS.search(_COMMAND.sub("§", _TEXT.sub("§", latex))))


@lru_cache(maxsize=20_000)
def typeset(latex: str, *, display: bool = False) -> str | None:
    """Return a formula's MathML. The viewer keeps only the elements of it that it knows."""
    if not latex.strip() or len(latex) > MAX_LENGTH or _depth(latex) > MAX_DEPTH:
        return None
    if has_words(latex) or _HIDES_TEXT.search(latex) or _MISREAD.search(_TEXT.sub("§", latex)):
        return None
    try:
        return _CONVERTER.convert_with_local_state(_as_meant(latex), displaystyle=display)
    except LatexError:
        return None


def _as_meant(latex: str) -> str:
    """Keep a percent sign from starting a comment, and equations from being numbered anew."""
    latex = re.sub(r"(\\.)|%", lambda match: match[1] or r"\%", latex)
    latex = re.sub(r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}", latex)
    latex = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "{,}", latex)
    return re.sub(r"(\\(?:begin|end)\{(?:align|equation|gather|multline))\}", r"\1*}", latex)


def _depth(latex: str) -> int:
    """Return the depth of nesting. The converter recurses in native code, so it must be bounded."""
    depth = deepest = 0
    for brace in re.findall(r"[{}]|\\left|\\right", latex):
        depth += 1 if brace in ("{", r"\left") else -1
        deepest = max(deepest, depth)
    return deepest
