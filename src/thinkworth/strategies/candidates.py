"""The settings that are worth trying on a run, by kind of strategy, from timid to bold."""

from statistics import median_low

import numpy as np

from thinkworth.records import Mode
from thinkworth.strategies.ask import Strategy
from thinkworth.strategies.drafts import Drafts
from thinkworth.strategies.early_exit import EarlyExit
from thinkworth.strategies.recorded import Recorded
from thinkworth.strategies.support import supports
from thinkworth.strategies.votes import SureVote, Vote

# Doubt grows by a third at each step, up to 0.1; then come even steps.
THRESHOLDS = (
    *(round(1 - float(f"{10 ** (-step / 8):.2g}"), 9) for step in range(56, 7, -1)),
    *(step / 100 for step in range(85, 5, -5)),
)
SURE = (0.999, 0.995, 0.99, 0.98, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8, 0.7)
MAX_BUDGETS, MAX_DRAFTS, MAX_VOTES = 32, 4, 64


def budgets(data: Recorded, share: float) -> list[int]:
    """The token marks that can be replayed, largest first. Of many, large ones are thinned."""
    marks = data.marks
    if len(marks) > MAX_BUDGETS:
        spread = np.geomspace(marks[0], marks[-1], 2 * MAX_BUDGETS)
        near = np.abs(np.array(marks)[:, None] - spread).argmin(0)
        marks = [marks[at] for at in sorted({*near.tolist()})]
    return [mark for mark in reversed(marks) if supports(data, EarlyExit(budget=mark), share)]


def drafts(data: Recorded, share: float) -> list[Strategy]:
    each = map(Drafts, range(MAX_DRAFTS, 1, -1))
    return [strategy for strategy in each if supports(data, strategy, share)]


def votes(
    data: Recorded, share: float, most: int | None = None
) -> tuple[list[Strategy], list[Strategy]]:
    """Plain votes and sure ones, of up to ``most`` replies."""
    held = median_low(len(case.samples.get(Mode.LONG, ())) for case in data.cases)
    most = most or min(held, MAX_VOTES)
    if most < 2 or not supports(data, Vote(most), share):
        return [], []
    counts = sorted({most, *(n for n in (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96) if n < most)})
    return [*map(Vote, reversed(counts))], [SureVote(most, p) for p in SURE if most > 2]
