"""Strategies as ``--strategy`` spells them."""

import re

from thinkworth.records import ThinkworthError
from thinkworth.strategies.ask import Strategy
from thinkworth.strategies.drafts import Drafts
from thinkworth.strategies.early_exit import EarlyExit
from thinkworth.strategies.one_mode import OneMode
from thinkworth.strategies.votes import SureVote, Vote

MAX_SAMPLES = 1024
FORMS = (
    "a mode's name, drafts=N, confidence=T, budget=N, confidence=T+budget=N, vote=N, "
    "sure_vote=N:P, or a folder from train or tune"
)


def parse_strategy(text: str) -> Strategy:
    """Any text without ``=`` is taken for a mode's name."""
    if "=" not in text and text != "skip_write_up":
        return OneMode(text)
    parts = [part.partition("=") for part in re.sub(r"\s", "", text).split("+")]
    values = {name: value for name, _, value in parts}
    try:
        if len(values) < len(parts):
            raise ValueError("a part is repeated")
        match [*values.items()]:
            case [("drafts", count)]:
                return Drafts(_count(count, 2, MAX_SAMPLES))
            case [("vote", count)]:
                return Vote(_count(count, 1, MAX_SAMPLES))
            case [("sure_vote", both)]:
                count, _, probability = both.partition(":")
                return SureVote(_count(count, 1, MAX_SAMPLES), _fraction(probability, "P"))
        return _early_exit(values)
    except ValueError as error:
        raise ThinkworthError(f"cannot read the strategy {text!r}: {error}") from None


def _early_exit(values: dict[str, str]) -> EarlyExit:
    if values.keys() - set(EarlyExit.__struct_fields__) or values.get("skip_write_up"):
        raise ValueError(f"it can be {FORMS}")
    return EarlyExit(
        _fraction(values["confidence"], "T") if "confidence" in values else None,
        _count(values["budget"], 1, 10**8) if "budget" in values else None,
        "skip_write_up" in values,
    )


def _count(text: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", text) and least <= int(text) <= most):
        raise ValueError(f"N must be a whole number from {least} to {most:,}")
    return int(text)


def _fraction(text: str, name: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) and float(text) <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1")
    return float(text)
