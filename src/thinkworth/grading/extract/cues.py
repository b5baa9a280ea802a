"""Test quickly for the keywords without which a slow pattern cannot match."""

from string import ascii_letters

OPENING = " \n$*\\(["
"""The characters that may stand between the last word and a box."""
CLOSING = " \n$.\\)]*"
"""The characters that close a formula and its sentence. Few replies have more after their box."""

_LOWER_CASE = bytes(ord(c.lower() if c in ascii_letters else " ") for c in map(chr, range(256)))


class Cues:
    """A set of keywords. One that is not in ASCII is recognised by one of its characters."""

    __slots__ = ("_others", "_spellings", "_words")

    def __init__(self, *words: str) -> None:
        spellings = [word.lstrip("\\") for group in words for word in group.split()]
        self._spellings = spellings
        self._words = frozenset(word.encode() for word in spellings if word.isascii())
        self._others = frozenset(max(word) for word in spellings if not word.isascii())

    def __or__(self, other: "Cues") -> "Cues":
        return Cues(*self._spellings, *other._spellings)

    def are_in(self, text: str) -> bool:
        words = text.encode("ascii", "replace").translate(_LOWER_CASE).split()
        if not self._words.isdisjoint(words):
            return True
        return not (text.isascii() or self._others.isdisjoint(text))
