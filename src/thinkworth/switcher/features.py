"""Features of a problem's text alone: weighted words and word pairs, and a few counts."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thinkworth.switcher.pairs import Floats

MAX_CHARACTERS = 4000
"""Longer texts are judged by their two ends, which bounds the time of a decision."""
MAX_TERMS = 50_000

_TOKEN = re.compile(r"\\[a-z]+|[^\W\d_]+|\d+|[^\w\s]")
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)  # a number's length says more than its value
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SENTENCE_END = re.compile(r"[.?!](?:\s|$)")
_STEP_WORDS = frozenset(
    "half twice third quarter double triple times than remain remains remaining rest each per "  # noqa: SIM905
    "every".split()
)


def analyse(text: str) -> tuple[Counter[str], list[int]]:
    """A text's terms, and counts that tell its length, its numbers and its notation."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    tokens = _TOKEN.findall(text.lower().translate(_DIGITS_ALIKE))
    terms = Counter(tokens)
    numbers = _NUMBER.findall(text)
    counts = [
        len(text),
        len(text.split()),
        len(numbers),
        len(set(numbers)),
        max(map(len, numbers), default=0),
        sum("." in number for number in numbers),
        text.count("\\"),
        terms["$"] // 2,
        len(_SENTENCE_END.findall(text)),
        terms[","],
        sum(terms[sign] for sign in "=<>^+*/-"),
        terms["%"],
        text.count("[asy]"),
        sum(terms[word] for word in _STEP_WORDS),
    ]
    terms.update(map(" ".join, pairwise(tokens)))
    return terms, counts


class Vocabulary:
    """TF-IDF, written out so that deciding needs NumPy alone."""

    def __init__(self, terms: Sequence[str], idf: Floats) -> None:
        self.columns = {term: at for at, term in enumerate(terms)}
        self.idf = idf

    @classmethod
    def fit(cls, documents: Sequence[Counter[str]]) -> Self:
        holders = Counter(term for terms in documents for term in terms)
        kept = [(term, count) for term, count in holders.most_common(MAX_TERMS) if count > 1]
        idf = [1 + math.log((1 + len(documents)) / (1 + count)) for _, count in kept]
        return cls([term for term, _ in kept], np.array(idf))

    def row(self, terms: Counter[str]) -> tuple[NDArray[np.intp], Floats]:
        """The columns that a document fills, and their values, of unit length."""
        known = [term for term in terms if term in self.columns]
        columns = np.array([self.columns[term] for term in known], np.intp)
        values = (1 + np.log([terms[term] for term in known])) * self.idf[columns]
        return columns, values / (np.linalg.norm(values) or 1)
