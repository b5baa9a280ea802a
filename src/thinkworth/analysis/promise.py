"""A bound on the loss that still holds after the best of many candidates has been picked.

Candidates stand in ladders, from timid to bold, whose order owes nothing to the golds. Each ladder
is climbed until a rung fails its test (Learn then Test, Angelopoulos et al. 2021). However long
the ladder, a wrong pass needs its first bad rung to pass, so one test's risk covers all of it.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from thinkworth.analysis.pairs import Floats

MAX_PROBLEMS = 1_000_000


def upper_bound(
    values: Floats, risk: float, worst: float = 1.0, problems: int | None = None
) -> Floats:
    """For the mean of each row, or for that of so many ``problems`` like the row's.

    It is a quantile of the Bayesian bootstrap, with one more problem at the ``worst`` value
    (Gaffke 2005). For losses of 0 or 1 that is Clopper and Pearson's bound, so it holds where
    losses are rare, as a normal bound does not. The quantile comes from the first three moments.
    """
    n = problems or values.shape[-1]
    mean = (values.mean(-1) * n + worst) / (n + 1)
    centred = values - mean[..., None]
    second, third = (((centred**k).mean(-1) * n + (worst - mean) ** k) / (n + 1) for k in (2, 3))
    variance = np.maximum(second / (n + 2), 1e-30)
    z = NormalDist().inv_cdf(1 - risk)
    skewness = 2 * third / ((n + 2) * (n + 3)) / variance**1.5
    bound: Floats = mean + np.sqrt(variance) * (z + skewness * (z * z - 1) / 6)
    return bound


def rungs_passed(losses: Floats, most: float, risk: float) -> int:
    """How far a ladder can be climbed. It has a row of per-problem losses for each rung."""
    return int(np.argmin(np.append(upper_bound(losses, risk) <= most, False)))


def within_budget(tokens: Floats, budget: float, risk: float) -> NDArray[np.bool_]:
    """Whether each row's mean tokens are within a budget."""
    error = tokens.std(-1) / np.sqrt(tokens.shape[-1])
    within: NDArray[np.bool_] = tokens.mean(-1) + NormalDist().inv_cdf(1 - risk) * error <= budget
    return within


def problems_needed(losses: Floats, most: float, risk: float) -> int | None:
    """About how many problems like these a candidate would need, to pass."""
    count = len(losses)
    while upper_bound(losses, risk, problems=count) > most:
        if (count := int(count * 1.05) + 1) > MAX_PROBLEMS:
            return None
    step: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // step) * step
