"""What the three methods have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from thinkworth.records import fingerprint
from thinkworth.switcher.pairs import Floats, Pairs

WEIGHTS = "weights.safetensors"


class Predictor(Protocol):
    def scores(self, texts: Sequence[str]) -> Floats:
        """The higher, the more worth thinking about."""

    def save(self, folder: Path) -> None: ...


class Trained(NamedTuple):
    predictor: Predictor
    validation: Pairs
    scores: Floats
    """For the validation problems, from a model that was not fitted to them."""
    settings: dict[str, Any]
    """What the search chose, for the record."""


def folds(pairs: Pairs, count: int, seed: int) -> NDArray[np.intp]:
    """A fold for each problem. Tasks are spread evenly, and copies of a problem stay together."""
    prints = [fingerprint(text) for text in pairs.text]
    order = np.random.default_rng(seed).permutation(len(pairs))
    order = order[np.argsort(pairs.task[order].astype(str), kind="stable")]
    fold_of: dict[str, int] = {}
    for at in order:
        fold_of.setdefault(prints[at], len(fold_of) % count)
    return np.array([fold_of[mark] for mark in prints])
