"""Recognise a problem when it is typeset differently, or wrapped in a prompt."""

import re
from collections import defaultdict
from collections.abc import Iterable

MIN_SIMILARITY = 0.7

_DRAWING_OR_COMMAND = re.compile(r"\[asy\].*?\[/asy\]|\\[A-Za-z]+", re.DOTALL)


def trigrams(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", _DRAWING_OR_COMMAND.sub(" ", text).lower())
    return frozenset(" ".join(words[at : at + 3]) for at in range(max(1, len(words) - 2)))


class NearIndex:
    """Finds texts whose word trigrams have a Jaccard similarity of ``MIN_SIMILARITY`` or more."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sets = [trigrams(text) for text in texts]
        self._texts_with: defaultdict[str, list[int]] = defaultdict(list)
        for at, grams in enumerate(self._sets):
            for gram in grams:
                self._texts_with[gram].append(at)

    def has_near(self, text: str) -> bool:
        grams = trigrams(text)
        # A near text lacks at most 30% of these trigrams, so it holds one of the rarest 30% + 1.
        postings = sorted((self._texts_with.get(gram, ()) for gram in grams), key=len)
        candidates = set().union(*postings[: int(len(grams) * (1 - MIN_SIMILARITY)) + 1])
        return any(
            len(grams & self._sets[at]) >= MIN_SIMILARITY * len(grams | self._sets[at])
            for at in candidates
        )
