"""Each problem's results in short and long mode: what a switcher learns from and is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Origin(NamedTuple):
    """What a switcher must remember of the runs that it learned from."""

    model: str = ""
    family: str | None = None
    prompts: Sequence[str] = ()


@dataclass(frozen=True)
class Pairs:
    """Two columns of the table of outcomes, with an entry for each problem."""

    position: NDArray[np.intp]
    """Each problem's place in the table."""
    task: NDArray[Any]
    text: NDArray[Any]
    short_accuracy: Floats
    long_accuracy: Floats
    short_tokens: Floats
    long_tokens: Floats
    origin: Origin

    def __len__(self) -> int:
        return len(self.task)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        arrays = {name: value[chosen] for name, value in vars(self).items() if name != "origin"}
        return replace(self, **arrays)

    @property
    def gain(self) -> Floats:
        return self.long_accuracy - self.short_accuracy

    @property
    def extra_tokens(self) -> Floats:
        return self.long_tokens - self.short_tokens

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(self.task))

    def when(self, thinks: Floats | NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Return each problem's tokens and accuracy when it thinks with the given chance."""
        tokens = self.short_tokens + thinks * self.extra_tokens
        return tokens, self.short_accuracy + thinks * self.gain

    def weights(self) -> Floats:
        """Return weights that sum to 1, and give each task the same share."""
        _, which, sizes = np.unique(self.task.astype(str), return_inverse=True, return_counts=True)
        return 1 / (sizes[which] * len(sizes))
