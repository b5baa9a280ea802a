"""Confidence bounds on a mean loss, with the problem as the unit."""

from statistics import NormalDist

import numpy as np

from thinkworth.switcher.pairs import Floats

MAX_PROBLEMS = 1_000_000


def upper_bound(values: Floats, risk: float, problems: int | None = None) -> float:
    """Bound the mean of values of at most 1, or that of so many ``problems`` like these.

    The bound is a quantile of the Bayesian bootstrap, with one more problem at the worst value
    (Gaffke 2005). For losses of 0 or 1 that is Clopper and Pearson's bound, so it holds where
    losses are rare, as a normal bound does not. The quantile comes from the first three moments.
    """
    n = problems or len(values)
    mean = (values.mean() * n + 1) / (n + 1)
    second, third = (
        (((values - mean) ** power).mean() * n + (1 - mean) ** power) / (n + 1) for power in (2, 3)
    )
    variance = max(second / (n + 2), 1e-30)
    skewness = 2 * third / ((n + 2) * (n + 3)) / variance**1.5
    z = NormalDist().inv_cdf(1 - risk)
    return float(mean + np.sqrt(variance) * (z + skewness * (z * z - 1) / 6))


def lower_bound(values: Floats, risk: float) -> float:
    """Bound the mean of values of at least -1 from below."""
    return -upper_bound(-values, risk)


def within_budget(tokens: Floats, budget: float, risk: float) -> bool:
    """Say whether the mean tokens are within a budget, by a normal bound."""
    error = tokens.std() / np.sqrt(len(tokens))
    return bool(tokens.mean() + NormalDist().inv_cdf(1 - risk) * error <= budget)


def problems_needed(losses: Floats, limit: float, risk: float) -> int | None:
    """Return about how many problems like these would bring the bound within the limit."""
    count = len(losses)
    while upper_bound(losses, risk, problems=count) > limit:
        count = int(count * 1.05) + 1
        if count > MAX_PROBLEMS:
            return None
    return count
