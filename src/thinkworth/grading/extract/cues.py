"""Test quickly for the keywords without which a slow pattern cannot match."""

from string import ascii_letters

OPENING = " \n$*\\(["
"""The characters that may stand between the last word and a box."""
CLOSING = " \n$.\\)]*"
"""The characters that close a formula and its sentence. Few replies have more after their box."""

_LOWER_CASE = bytes(ord(c.lower() if c in ascii_letters else " ") for c in map(chr, range(256)))


def cues(*groups: str) -> frozenset[bytes | str]:
    """Index keywords. One that is not in ASCII is recognised by one of its characters."""
    words = [word.lstrip("\\") for group in groups for word in group.split()]
    return frozenset(word.encode() if word.isascii() else max(word) for word in words)


def has_cue(text: str, keywords: frozenset[bytes | str]) -> bool:
    words = text.encode("ascii", "replace").translate(_LOWER_CASE).split()
    return not keywords.isdisjoint(words) or not (text.isascii() or keywords.isdisjoint(text))
