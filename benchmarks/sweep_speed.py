"""The time of one exact sweep over 100,000 problems, beside sorting their scores.

python -m benchmarks.sweep_speed
"""

import timeit

import numpy as np

from thinkworth.switcher.pairs import Origin, Pairs
from thinkworth.tuning.areas import areas, sweep

rng, count = np.random.default_rng(0), 100_000
names, scores = np.arange(count), rng.random(count)
results = rng.random((4, count)) * [[1], [1], [500], [5000]]
pairs = Pairs(names, names, names, *results, Origin())


def measure():
    swept = sweep(pairs, scores)
    return areas(swept.tokens, swept.accuracy)


ours, sort = (min(timeit.repeat(work, number=1)) for work in (measure, lambda: np.argsort(scores)))
print(f"sweep and areas: {1000 * ours:.0f} ms, {ours / sort:.1f} times a sort of the scores")
