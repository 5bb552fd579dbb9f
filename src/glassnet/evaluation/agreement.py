"""Whether some pairs of rows agree on the target more than rows that are merely alike. That flatters a score."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.targets import Targets

_MOST_TARGETS = 8
_CLASS_DIMENSIONS = 8
_MOST_REGRESSORS = 64
_MOST_CATEGORIES = 20  # of a column that is a regressor
_ROWS_PER_REGRESSOR = 10
_LEAST_UNEXPLAINED = 1e-3  # of the variance; less is only what the regression's penalty left
_STANDARD_ERRORS = 3.5  # many columns are tried
_FEWEST_PAIRS = 20
_FEWEST_IN_CLASS = 40  # rows; a smaller class counts for less
_CLASS_SIZE_FACTOR = 1.5
_ALIKE = 0.5  # correlation


class Pairs(NamedTuple):
    first: Array
    second: Array


class Agreement:
    """Compares pairs of rows by their targets, and by what a linear regression leaves of those."""

    def __init__(self, data: Dataset, columns: list[Array], is_categorical: list[bool]) -> None:
        self._data = data
        self.classes = data.targets[0].values if data.targets[0].n_classes else None  # of the first target
        self._columns = columns
        self._is_categorical = is_categorical

    @cached_property
    def targets(self) -> Array:
        """The targets as centred (rows, any width) numbers."""
        matrix = np.column_stack([_as_numbers(each) for each in self._data.targets[:_MOST_TARGETS]])
        return np.asarray(matrix - matrix.mean(axis=0))

    @cached_property
    def residuals(self) -> Array:
        """What is left to explain. An RMSE is flattered by a share of that, and an accuracy by a share of the whole."""
        if self.classes is not None:
            return self.targets
        most = min(_MOST_REGRESSORS, len(self._data) // _ROWS_PER_REGRESSOR)
        regressors = [np.ones(len(self._data))]
        for keys, is_categorical in zip(self._columns, self._is_categorical, strict=True):
            if len(regressors) > most:
                break
            if not is_categorical:
                regressors.append(_standardised(keys))
            elif len(categories := np.unique(keys)) < _MOST_CATEGORIES:
                regressors += [keys == category for category in categories[1:]]
        # Without BLAS, whose last bits depend on its threads.
        X = np.array(regressors[: most + 1])
        products = np.einsum("in,jn->ij", X, X) + np.eye(len(X))
        coefficients = np.linalg.solve(products, np.einsum("in,nk->ik", X, self.targets))
        residuals = self.targets - np.einsum("in,ik->nk", X, coefficients)
        is_exact = residuals.var(axis=0).sum() < _LEAST_UNEXPLAINED * self.targets.var(axis=0).sum()
        return np.zeros_like(residuals) if is_exact else np.asarray(residuals)

    @cached_property
    def class_weights(self) -> Array:
        """A weight for each row that makes the classes count alike, since a rare one may be all that was copied."""
        if self.classes is None:
            return np.ones(len(self._data))
        return np.asarray(1 / np.bincount(self.classes).clip(_FEWEST_IN_CLASS)[self.classes])

    def count_shared_measurements(self, pairs: Pairs) -> int:
        """Return how many numeric inputs these pairs are alike in."""
        numeric = (keys for keys, flag in zip(self._columns, self._is_categorical, strict=True) if not flag)
        return sum(excess_correlation(_standardised(keys)[:, None], pairs, None) > _ALIKE for keys in numeric)

    def are_classes(self, rows: Array, group_sizes: Array) -> bool:
        """Return whether most of these rows' groups are their classes, whose rows are meant to be alike."""
        if self.classes is None:
            return False
        class_sizes = np.bincount(self.classes)[self.classes[rows]]
        return bool(np.mean(class_sizes <= _CLASS_SIZE_FACTOR * group_sizes) > 0.5)


def excess_correlation(values: Array, related: Pairs, alike: Pairs | None) -> float:
    """Return how much more the related pairs' values correlate than the alike pairs' do, or 0 if that may be chance.

    Both have the same first rows, and all rows are in random order. With no alike pairs, it is the intraclass
    correlation.
    """
    if len(related.first) < _FEWEST_PAIRS or not values.any():
        return 0.0
    within = _squared_differences(values, related)
    # What each first row would differ by from a random one.
    deviations = _squared_norms(values - np.einsum("nk->k", values) / len(values))
    unrelated = deviations[related.first] + deviations.mean()
    between = unrelated if alike is None else _squared_differences(values, alike)
    if between.mean() > unrelated.mean():
        between = unrelated
    gains = between - within
    # A few pairs of skewed values may differ little by luck, and then understate their own spread too.
    spread = max(gains.std(), _squared_norms(np.diff(values, axis=0)).std())
    if gains.mean() <= _STANDARD_ERRORS * spread / np.sqrt(len(gains)):
        return 0.0
    return float(gains.mean() / unrelated.mean())


def _squared_differences(values: Array, pairs: Pairs) -> Array:
    return _squared_norms(values.take(pairs.first, axis=0) - values.take(pairs.second, axis=0))


def _squared_norms(rows: Array) -> Array:
    return np.asarray(np.einsum("nk,nk->n", rows, rows))


def _as_numbers(targets: Targets) -> Array:
    """Return a numeric target standardised, or a point for each class, about as far from all of the others."""
    if not targets.n_classes:
        return _standardised(targets.values)[:, None]
    if targets.n_classes <= _CLASS_DIMENSIONS:
        return np.eye(targets.n_classes)[targets.values]
    points = np.random.default_rng(0).normal(size=(targets.n_classes, _CLASS_DIMENSIONS))
    return np.asarray(points[targets.values] / _CLASS_DIMENSIONS**0.5)


def _standardised(keys: Array) -> Array:
    """Return numbers with a mean of 0 and a variance of 1. The most extreme are clipped, and missing ones are 0."""
    is_finite = np.isfinite(keys)
    ordered = np.sort(keys[is_finite]).astype(np.float64)
    tail = len(ordered) // 500
    if not len(ordered) or ordered[tail] == ordered[-1 - tail]:
        return np.zeros(len(keys))
    low = ordered[tail]
    high = ordered[-1 - tail]
    values = keys.clip(low, high) / max(abs(low), abs(high))
    values = np.where(is_finite, values - values[is_finite].mean(), 0)
    return np.asarray(values / values.std())
