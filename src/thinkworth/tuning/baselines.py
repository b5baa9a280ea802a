"""ThinkSwitcher's table: the two modes, random switching, routers, drafts, caps and the oracle."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from thinkworth.strategies.builtin.drafts import Drafts
from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.tuning.coverage import Mask
from thinkworth.tuning.curves import Point, Scores
from thinkworth.tuning.oracle import oracle
from thinkworth.tuning.table import SHORT, Outcomes, OutcomeTable

RANDOM_SHARES = (0.25, 0.5, 0.75)
CAPS_SHOWN = 4


class Baseline(Struct):
    name: str
    tasks: dict[str, Point | None]
    """A task has ``None`` where the run lacks the samples that this row needs."""
    average: Point | None
    """The unweighted mean over all tasks."""
    is_bound: bool = False
    """It knows the outcomes in advance, so it is no method that anyone could use."""


def baselines(table: OutcomeTable, pairs: Pairs, routers: Sequence[Scores]) -> list[Baseline]:
    rows = [_mix("short only", pairs, 0.0), _mix("long only", pairs, 1.0)]
    rows += [_mix(f"random {share:.0%}", pairs, share) for share in RANDOM_SHARES]
    extra_tokens = pairs.weights() * pairs.extra_tokens
    for name, scores, thinks in routers:
        if thinks is None:  # No threshold was given, and the median needs no labels.
            name, thinks = f"{name}, upper half", scores > np.median(scores)
        rows.append(_mix(name, pairs, thinks))
        if extra_tokens.sum() > 0:
            share = np.clip(extra_tokens[thinks].sum() / extra_tokens.sum(), 0, 1)
            rows.append(_mix(f"random at the cost of {name}", pairs, share))
    drafts = _column("think if two drafts disagree", pairs, table.outcomes(Drafts(2)))
    if any(drafts.tasks.values()):
        rows.append(drafts)
    bound = _column("oracle", pairs, oracle(table, [SHORT]))
    bound.is_bound = True
    return [*rows, *_caps(table, pairs), bound]


def _mix(name: str, pairs: Pairs, thinks: float | Mask) -> Baseline:
    share = np.broadcast_to(thinks, len(pairs))
    return _baseline(name, pairs, np.c_[*pairs.when(share), share])


def _column(name: str, pairs: Pairs, outcomes: Outcomes) -> Baseline:
    own = outcomes.of(pairs.position)
    results = np.c_[own.tokens, own.score, own.thought]
    results[own.covered == 0] = np.nan
    return _baseline(name, pairs, results)


def _caps(table: OutcomeTable, pairs: Pairs) -> Iterator[Baseline]:
    """Long mode under lower caps, where a longer reply is cut and earns 0."""
    cases = (table.data.cases[at] for at in pairs.position)
    samples = [np.array([(one.tokens, one.score) for one in case.long]).T for case in cases]
    longest = int(max(tokens.max() for tokens, _ in samples))
    caps = [2**power for power in range(4, max(0, longest - 1).bit_length())]
    for cap in caps[-CAPS_SHOWN:]:
        results = [
            (np.minimum(tokens, cap).mean(), np.where(tokens <= cap, scores, 0).mean(), 1)
            for tokens, scores in samples
        ]
        yield _baseline(f"long, cut at {cap:,}", pairs, np.array(results))


def _baseline(name: str, pairs: Pairs, results: Floats) -> Baseline:
    """``results`` has each problem's tokens, accuracy and share of thinking, or NaN if unknown."""

    def as_point(means: Floats) -> Point | None:
        return None if np.isnan(means).any() else Point(*means.tolist())

    by_task = {task: results[pairs.task == task].mean(0) for task in pairs.tasks}
    tasks = {task: as_point(means) for task, means in by_task.items()}
    return Baseline(name, tasks, as_point(np.mean(list(by_task.values()), 0)))
