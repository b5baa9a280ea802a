"""A router's exact threshold sweep, and the area under its curve of accuracy against tokens."""

from typing import NamedTuple

import numpy as np

from thinkworth.switcher.pairs import Floats, Pairs


class Sweep(NamedTuple):
    """Points from "never think" to "always think". Problems at or above a threshold think."""

    threshold: Floats
    tokens: Floats
    accuracy: Floats
    share: Floats


class Areas(NamedTuple):
    auc_ac: float
    nauc_ac: float
    auc_ac_tokens: float
    nauc_ac_tokens: float


def sweep(pairs: Pairs, scores: Floats, weights: Floats | None = None) -> Sweep:
    """Lower the threshold through every distinct score; tied problems switch together."""
    weights = np.ones(len(scores)) if weights is None else weights
    weights = weights / weights.sum()
    order = np.argsort(-scores, kind="stable")
    order = order[weights[order] > 0]
    ranked = scores[order]
    last_of_tie = np.append(ranked[1:] != ranked[:-1], True)

    def running(start: float, change: Floats) -> Floats:
        return np.append(start, start + np.cumsum((weights * change)[order])[last_of_tie])

    return Sweep(
        np.append(np.inf, ranked[last_of_tie]),
        running(float(np.sum(weights * pairs.short_tokens)), pairs.extra_tokens),
        running(float(np.sum(weights * pairs.short_accuracy)), pairs.gain).clip(0, 1),
        running(0, np.ones(len(scores))).clip(0, 1),
    )


def areas(tokens: Floats, accuracy: Floats) -> Areas | None:
    """Return AUC-AC and nAUC-AC, which are undefined unless long mode costs more than short."""
    # Sums of floats that are equal on paper differ in their last bits.
    noise = 1e-11 * max(1.0, float(np.abs(tokens).max()))
    short, long = tokens[0], tokens[-1]
    if long - short <= noise:
        return None
    order = np.argsort(tokens, kind="stable")
    order = order[(tokens[order] >= short - noise) & (tokens[order] <= long + noise)]
    starts = np.append(True, np.diff(tokens[order]) > noise)
    tie = np.cumsum(starts) - 1
    heights = np.bincount(tie, accuracy[order]) / np.bincount(tie)
    area = float(np.trapezoid(heights, tokens[order][starts]))
    width = float(long - short)
    above_line = area - float(accuracy[0] + accuracy[-1]) / 2 * width
    return Areas(area / width, above_line / width, area, above_line)


def bootstrap(pairs: Pairs, scores: Floats, weights: Floats, rounds: int) -> Floats | None:
    """Return the 95% interval of each area, as rows of low and high.

    Problems are redrawn within each task. The draws depend on nothing but the sizes of the tasks,
    so every router meets the same ones.
    """
    generator = np.random.default_rng(0)
    groups = [np.flatnonzero(pairs.task == task) for task in pairs.tasks]
    redrawn = []
    for _ in range(rounds):
        drawn = np.concatenate([generator.choice(group, len(group)) for group in groups])
        curve = sweep(pairs, scores, weights * np.bincount(drawn, minlength=len(scores)))
        if result := areas(curve.tokens, curve.accuracy):
            redrawn.append(result)
    return np.percentile(redrawn, [2.5, 97.5], axis=0).T if len(redrawn) > rounds / 2 else None
