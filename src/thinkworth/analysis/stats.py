"""Estimates in which the problem, not the sample, is the unit."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from thinkworth.records import Estimate

Z = 1.959963984540054


def accuracy(rates: Sequence[float]) -> Estimate:
    """The mean of per-problem pass rates, with Wilson's interval at their effective number.

    Rates of only 0 and 1 count as that many trials, which gives Wilson's own interval. Rates that
    spread less count as more. Half a trial of the widest spread is added, so that a few alike
    rates cannot make the interval collapse.
    """
    mean = fmean(rates)
    spread = sum((rate - mean) ** 2 for rate in rates)
    return wilson(mean, len(rates) * (len(rates) * mean * (1 - mean) + 0.5) / (spread + 0.5))


def wilson(mean: float, n: float) -> Estimate:
    """The interval of a share of ``n`` trials."""
    mean = min(1.0, max(0.0, mean))  # a sum of floats may overshoot
    centre = (mean + Z * Z / (2 * n)) / (1 + Z * Z / n)
    half = Z * math.sqrt(mean * (1 - mean) / n + Z * Z / (4 * n * n)) / (1 + Z * Z / n)
    return Estimate(mean, max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The unweighted mean of independent estimates; each side's margins add in quadrature."""
    mean = fmean(estimate.value for estimate in estimates)
    below = math.hypot(*(estimate.value - estimate.low for estimate in estimates))
    above = math.hypot(*(estimate.high - estimate.value for estimate in estimates))
    return Estimate(mean, mean - below / len(estimates), mean + above / len(estimates))


def paired(differences: Sequence[float], bound: float | None = None) -> Estimate | None:
    """The mean of per-problem differences, with Student's interval.

    For differences within ``±bound``, the spread of one and a half more problems at that bound is
    assumed. Without it, a few problems that happen to agree would make two runs surely equal.
    """
    n = len(differences)
    if n < 2:
        return None
    mean = fmean(differences)
    spread = sum((difference - mean) ** 2 for difference in differences) + 1.5 * (bound or 0) ** 2
    half = student_quantile(n - 1) * math.sqrt(spread / (n - 1) / n)
    limit = bound or math.inf
    return Estimate(mean, max(-limit, mean - half), min(limit, mean + half))


@cache
def student_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t distribution, for a two-sided 95% interval."""
    import mpmath

    def coverage(t: float) -> float:
        return mpmath.betainc(0.5, degrees / 2, 0, t * t / (degrees + t * t), regularized=True)  # type: ignore[no-any-return]

    with mpmath.workdps(15):
        return float(mpmath.findroot(lambda t: coverage(t) - 0.95, (Z, 2.2)))


def pass_at(k: int, samples: int, correct: int) -> float:
    """The chance that ``k`` of the samples, drawn without replacement, hold a right one."""
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)
