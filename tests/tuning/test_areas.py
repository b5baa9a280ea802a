from collections import defaultdict
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinkworth.switcher.pairs import Origin, Pairs
from thinkworth.tuning.areas import areas, sweep


def pairs_of(rows):
    """From rows of short accuracy, long accuracy, short tokens and long tokens."""
    names = np.arange(len(rows))
    return Pairs(names, np.full(len(rows), "t"), names, *np.array(rows, float).T, Origin())


def measured(rows, scores):
    swept = sweep(pairs_of(rows), np.array(scores, float))
    return areas(swept.tokens, swept.accuracy)


def brute_force(rows, scores):
    """The definition, word for word, in exact arithmetic."""
    points = []
    for threshold in [max(scores) + 1, *sorted(set(scores), reverse=True)]:
        taken = [
            (r[3], r[1]) if s >= threshold else (r[2], r[0])
            for r, s in zip(rows, scores, strict=True)
        ]
        points.append(
            [sum(map(Fraction, column)) / len(rows) for column in zip(*taken, strict=True)]
        )
    (short_t, short_a), (long_t, long_a) = points[0], points[-1]
    if long_t <= short_t:
        return None
    at = defaultdict(list)
    for tokens, accuracy in points:
        at[tokens].append(accuracy)
    line = [(t, sum(a) / len(a)) for t, a in sorted(at.items()) if short_t <= t <= long_t]
    area = sum((t2 - t1) * (a1 + a2) / 2 for (t1, a1), (t2, a2) in pairwise(line))
    above = area - (short_a + long_a) / 2 * (long_t - short_t)
    return [float(x) for x in (area / (long_t - short_t), above / (long_t - short_t), area, above)]


def test_the_worked_example():
    found = areas(np.array([100.0, 200, 500]), np.array([0.5, 0.7, 0.8]))
    assert found == pytest.approx((0.7125, 0.0625, 285, 25))


rate, length = st.sampled_from([0, 0.25, 0.5, 1]), st.integers(1, 6)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(rate, rate, length, length, st.integers(0, 5)), min_size=1, max_size=12))
def test_the_sweep_equals_brute_force_with_ties_and_cheaper_thinking(problems):
    rows, scores = [problem[:4] for problem in problems], [problem[4] for problem in problems]
    expected = brute_force(rows, scores)
    assert measured(rows, scores) == (expected and pytest.approx(expected, abs=1e-9))


def test_random_scores_average_nothing():
    rng = np.random.default_rng(0)
    columns = (
        rng.random(300) < 0.6,
        rng.random(300) < 0.8,
        rng.integers(50, 400, 300),
        rng.integers(300, 4000, 300),
    )
    found = [measured(np.array(columns).T, rng.random(300)).nauc_ac for _ in range(1000)]
    assert abs(np.mean(found)) < 3 * np.std(found) / len(found) ** 0.5 < 0.002
