"""Whether a request is like the problems that a strategy is for. Any doubt means no.

A wrong no costs only tokens. A wrong yes could box an answer to a request for a poem.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from msgspec import Struct

MAX_CHARACTERS = 8000
"""No benchmark's problem is longer, and a longer text is not read."""
_MAX_WORDS = 20_000

_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{3,}")
_ASIDE = re.compile(
    r"(?is)\[asy\].*?(\[/asy\]|$)|(please |let's )?(reason|think) step by step\W{0,3}"
    r"|(and )?(put|give|write|output) (your|the) final answer [^.\n]{0,30}\\boxed\{\}\.?"
)
_START = r"(?:^|(?<=[.?!:;,\n$\])])|\band\b|\bthen\b|\bplease\b|\b(?:can|could|would|will) you\b)"
# It wants something other than one value: a text, a program, reasons or advice.
_WANTS_TEXT = re.compile(
    rf"(?i){_START}[ *(\"-]{{0,4}}"
    r"(?:write|compose|draft|explain|describe|summari[sz]e|translate|prove|show that"
    r"|tell me|give me|recommend|suggest|rewrite|proofread|fix|debug|refactor|implement|design"
    r"|plan|create|generate|make (?:me|a|up)|teach|discuss|brainstorm|outline|review|help|imagine"
    r"|pretend|act as|derive|justify|name)\b(?! (?:your|the) (?:final )?(?:answer|result)"
    r"| [^.?]{0,80}\b(?:as an? (?:common|decimal|fraction|mixed)|in (?:the |simplest )?form))"
    r"|\b(?:poem|haiku|sonnet|limerick|essay|python|javascript|sql|regex|excel|json|latex)\b"
    r"|\b(?:the bug|def|my problem)\b|[&*]\w+;|\bwhat does\b[^.?]{0,160}\b(?:do|mean|tell|say)\b"
    r"|\b(?:history of|meaning of|feedback|advice|opinion|is (?:the )?better|best way)\b"
    r"|\bwhy\b[^.?]{0,160}\?|\b(?:should|do|can|would) I\b[^.?]{0,160}\?(?<!need\?)(?<!have\?)|```"
)
_ASKS = re.compile(
    r"(?i)\b(?:find|compute|calculate|determine|evaluate|solve|simplify|express|factor|expand"
    r"|convert|enter|estimate|what|which|how (?:many|much|long|far|old|fast|tall|high|big|wide))\b"
)
_NOTATION = re.compile(
    r"\\[a-zA-Z]{2,}|\$[^$\s][^$]*(?<!\s)\$(?!\d)|[\w)] ?[=+*^×÷<>≤≥] ?[-\w(]|\d [/-] \d|[√π∫∑]"
)
_QUANTITY = re.compile(
    r"(?i)(?<![\w.])\d[\d,]*(?:\.\d+)?|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|twenty|thirty|forty|fifty|hundred|thousand|dozen|half|twice|third|quarter|triple)\b"
)
_MATHS_WORD = re.compile(
    r"(?i)\b(?:integers?|primes?|divis\w+|remainder|sum|product|digits?|probability|triangles?"
    r"|circles?|squares?|cubes?|polygons?|polynomials?|area|volume|perimeter|radius|angles?"
    r"|fractions?|percent\w*|factorial|roots?|derivative|integral|plus|minus|times|divided"
    r"|multiples?|average|total|problem|possible)\b"
)


class Guard(Struct, frozen=True, dict=True):
    """As it is made here, it lets any maths problem pass."""

    words: tuple[str, ...] = ()
    """Those of the tuning problems."""
    least_known: float = 0
    """The share of its words that a text must have among them."""
    by_rules: bool = True
    """Off where the tuning problems themselves fail the rules, as in another language."""

    @classmethod
    def fit(cls, problems: Sequence[str]) -> Self:
        texts = [_ASIDE.sub(" ", text) for text in problems if text]
        documents = [_words(text) for text in texts]
        holders = Counter(word for words in documents for word in words)
        if not holders:
            return cls()
        # Each problem is judged by the others' words, and 49 in 50 are to pass.
        shares = sorted(
            sum(holders[w] > 1 for w in words) / len(words) for words in documents if words
        )
        least = shares[len(shares) // 50]
        by_rules = least < 0.5 or sum(map(_asks_for_a_value, texts)) >= 0.7 * len(texts)
        return cls(
            tuple(sorted(word for word, _ in holders.most_common(_MAX_WORDS))), least, by_rules
        )

    def admits(self, request: str) -> bool:
        if len(request) > MAX_CHARACTERS:
            return False
        text = _ASIDE.sub(" ", request)
        words = _words(text)
        if len(words & self._known) < self.least_known * len(words):
            return False
        if not self.by_rules:
            return bool(words)
        return _asks_for_a_value(text) or ("\\boxed" in request and not _WANTS_TEXT.search(text))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.words)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _asks_for_a_value(text: str) -> bool:
    """It asks for a value, gives something to work it out from, and wants nothing else."""
    if _WANTS_TEXT.search(text):
        return False
    notation = bool(_NOTATION.search(text))
    if not (
        _ASKS.search(text)
        or (notation and (not _words(text) or re.search(r"[?=_:]\W{0,8}$", text)))
    ):
        return False
    quantities, terms = len(_QUANTITY.findall(text)), len(_MATHS_WORD.findall(text))
    if notation or (quantities and terms and len(text) < 60):
        return True
    # A word problem states its facts and then asks. A question of fact only asks.
    states = bool(re.search(r"(?i)[.,] \w|\bif\b", re.sub(r"\s+", " ", text)))
    counts = bool(re.search(r"(?i)\b(?:how (?:many|much|long|far|old)|calculate|compute)\b", text))
    return bool(quantities and (states or terms)) and quantities + terms + counts >= 3
