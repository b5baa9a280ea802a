"""Ridge regression on sparse features, in NumPy. SciPy and scikit-learn would add 160 MB."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thinkworth.switcher.pairs import Floats

SparseRow = tuple[NDArray[np.intp], Floats]
"""The columns that a row fills, and their values."""

_TOLERANCE = 1e-4
_COLUMNS_AT_ONCE = 2000


class Features:
    """A matrix whose first ``width`` columns are sparse, and whose others are dense."""

    def __init__(self, rows: Sequence[SparseRow], width: int, dense: Floats) -> None:
        self._sparse_rows, self._width, self._dense = rows, width, dense
        self._rows = np.repeat(np.arange(len(rows)), [len(columns) for columns, _ in rows])
        self._columns, self._values = map(np.concatenate, zip(*rows, strict=True))

    def of(self, rows: NDArray[np.intp]) -> "Features":
        return Features([self._sparse_rows[at] for at in rows], self._width, self._dense[rows])

    def times(self, weights: Floats) -> Floats:
        sums = np.bincount(self._rows, self._values * weights[self._columns], len(self._dense))
        return sums + self._dense @ weights[self._width :]

    def transposed_times(self, vector: Floats) -> Floats:
        sums = np.bincount(self._columns, self._values * vector[self._rows], self._width)
        return np.append(sums, vector @ self._dense)

    def gram(self) -> Floats:
        """Return the products of every two rows."""
        gram = self._dense @ self._dense.T
        for start in range(0, self._width, _COLUMNS_AT_ONCE):
            within = (self._columns >= start) & (self._columns < start + _COLUMNS_AT_ONCE)
            block = np.zeros((len(gram), _COLUMNS_AT_ONCE))
            block[self._rows[within], self._columns[within] - start] = self._values[within]
            gram += block @ block.T
        return gram


def best_shrinkage(features: Features, targets: Floats, candidates: Floats) -> Floats:
    """Return, for each column of targets, the candidate with the least leave-one-out error."""
    gram = features.gram()
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean()
    eigenvalues, vectors = np.linalg.eigh(centred)
    projected, squares = vectors.T @ (targets - targets.mean(0)), vectors**2
    errors = []
    for shrinkage in candidates:
        left = shrinkage / (eigenvalues + shrinkage)
        # A residual over one minus its row's leverage is that row's error when it is left out.
        one_minus_leverage = squares @ left - 1 / len(gram)
        residuals = vectors @ (left[:, None] * projected)
        errors.append(((residuals / one_minus_leverage[:, None]) ** 2).mean(0))
    best: Floats = candidates[np.argmin(errors, 0)]
    return best


def regress(features: Features, targets: Floats, shrinkage: Floats) -> tuple[Floats, Floats]:
    """Return a column of weights and an intercept for each column of targets."""
    means = targets.mean(0)
    each = zip((targets - means).T, shrinkage, strict=True)
    weights = np.column_stack([_weights(features, target, amount) for target, amount in each])
    feature_means = features.transposed_times(np.ones(len(targets))) / len(targets)
    return weights, means - feature_means @ weights


def _weights(features: Features, target: Floats, shrinkage: float) -> Floats:
    """Solve the dual problem by conjugate gradients. Every vector in it has a mean of 0."""
    solution, residual, direction = np.zeros_like(target), target, target
    goal = _TOLERANCE**2 * (target @ target)
    for _ in range(10 * len(target)):
        if (size := residual @ residual) <= goal:
            break
        product = features.times(features.transposed_times(direction - direction.mean()))
        product += shrinkage * direction - product.mean()
        step = size / (direction @ product)
        solution, residual = solution + step * direction, residual - step * product
        direction = residual + (residual @ residual) / size * direction
    return features.transposed_times(solution - solution.mean())
