"""The numbers in a strategy's spelling, such as the N and the P of ``sure_vote=N:P``."""

import re

MAX_SAMPLES = 1024


def value_of(name: str, text: str) -> str | None:
    """Return what follows ``name=``, if the text starts so."""
    return text.removeprefix(f"{name}=") if text.startswith(f"{name}=") else None


def whole_number(text: str, minimum: int, maximum: int = MAX_SAMPLES) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", text) and minimum <= int(text) <= maximum):
        raise ValueError(f"N must be a whole number from {minimum} to {maximum:,}")
    return int(text)


def fraction(text: str, name: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) and float(text) <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1")
    return float(text)
