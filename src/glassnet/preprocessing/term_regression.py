"""Learning term weights: ridge regression of the targets on TF-IDF, and latent semantic analysis.

Only training imports this, since it needs SciPy. Nothing large goes through BLAS, whose sums depend on its threads.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from glassnet.core import Array
from glassnet.data.targets import Targets
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS
from glassnet.preprocessing.term_weights import LARGEST_WEIGHT, MOST_TERMS, NORM_FLOOR, TermWeights
from glassnet.preprocessing.terms import HASH_BITS, rows_and_hashes

N_TOPICS = 8
_FEWEST_ROWS_FOR_TOPICS = 500
_MOST_ROWS_FOR_TOPICS = 10_000
_POWER_ITERATIONS = 4
_FEWEST_ROWS_OF_A_TERM = 2
_MOST_SCORES = 32
_PENALTIES = 27, 9, 3, 1, 1 / 3
_TRIED_SCORES = 3  # that choose the penalty
_MOST_STEPS = 30
_TOLERANCE = 1e-3  # of the first squared residual
_STANDARD_ERRORS = 2  # by which predictions must go with the targets


class TfIdf(NamedTuple):
    matrix: Any  # sparse, (rows, terms)
    hashes: Array
    squared_idf: Array  # whole numbers

    def term_weights(self, coefficients: Array) -> TermWeights:
        return TermWeights.of(self.hashes, self.squared_idf, coefficients * np.sqrt(self.squared_idf)[:, None])


def tf_idf(blocks: Iterable[tuple[int, list[Array]]]) -> TfIdf:
    """Return the matrix for blocks of texts, each given as its number of rows and its `Alphabet.terms`."""
    stored = []
    frequencies = np.zeros(2**HASH_BITS, np.int32)
    for n_rows, all_terms in blocks:
        pairs = [(rows.astype(np.int32), hashes.astype(np.int32)) for rows, hashes in map(rows_and_hashes, all_terms)]
        for _, hashes in pairs:
            np.add.at(frequencies, hashes, np.int32(1))
        stored.append((n_rows, pairs))
    known = np.flatnonzero(frequencies >= _FEWEST_ROWS_OF_A_TERM)
    known = np.sort(known[np.argsort(-frequencies[known], kind="stable")[:MOST_TERMS]])
    n_texts = sum(n_rows for n_rows, _ in stored)
    idf = 1 + np.log((1 + n_texts) / (1 + frequencies[known].clip(max=n_texts)))
    squared_idf = np.ceil(LARGEST_WEIGHT * (idf / (1 + np.log(n_texts))) ** 2)

    column_of_hash = np.full(2**HASH_BITS, -1, np.int32)
    column_of_hash[known] = np.arange(len(known))
    squares = np.append(squared_idf, LARGEST_WEIGHT)  # the last is an unknown term's
    matrices = []
    for n_rows, pairs in stored:
        matrix = sparse.csr_array((n_rows, len(known)), dtype=np.float32)
        for rows, hashes in pairs:
            columns = column_of_hash[hashes]
            values = squares[columns]
            values /= (np.bincount(rows, values, n_rows)[rows] + NORM_FLOOR) * len(pairs)
            is_known = columns >= 0
            entries = np.sqrt(values[is_known], dtype=np.float32), (rows[is_known], columns[is_known])
            matrix += sparse.csr_array(entries, matrix.shape)
        matrices.append(matrix)
    return TfIdf(sparse.vstack(matrices, "csr"), known, squared_idf)


def target_matrix(all_targets: list[Targets]) -> Array:
    """Return what the regression predicts, as (rows, scores). Too many targets are mixed at random."""
    blocks = [
        _contrasts(each.n_classes)[each.values] if each.n_classes else _normal_scores(each) for each in all_targets
    ]
    matrix = np.column_stack(blocks)
    if matrix.shape[1] <= _MOST_SCORES:
        return matrix
    return np.asarray(np.einsum("rt,ts->rs", matrix, _random_signs(matrix.shape[1])))


def _contrasts(n_classes: int) -> Array:
    """Return a code for each class. Predicted indicators would be mostly near 0, and scaling would clip the rest."""
    if n_classes > 1 + _MOST_SCORES:
        return _random_signs(n_classes)
    return np.cos(np.pi * np.outer(np.arange(n_classes) + 0.5, np.arange(1, max(2, n_classes))) / n_classes)


def _random_signs(n_rows: int) -> Array:
    return np.random.default_rng(0).choice([-1.0, 1.0], (n_rows, _MOST_SCORES))


def _normal_scores(targets: Targets) -> Array:
    """Return the ranks as a normal distribution, which suits a skewed target and bounds a wild value's effect."""
    _, codes, counts = np.unique(targets.values, return_inverse=True, return_counts=True)
    levels = (np.cumsum(counts) - counts / 2) / len(codes)
    return np.asarray(special.ndtri(levels)[codes])


def cross_fit_ridge(matrix: Any, wanted: Array, weights: Array, folds: Array) -> Array | None:
    """Return coefficients learned without each fold, as (terms, folds, scores), or None if they predict nothing.

    That, and the penalty, are decided by the out-of-fold predictions.
    """
    n_scores = wanted.shape[1]
    # Many scores are tried as a few sums of them, which is quicker.
    mixing = np.arange(n_scores)[:, None] % _TRIED_SCORES == np.arange(min(n_scores, _TRIED_SCORES))
    trial = _Ridge(matrix, np.einsum("rs,st->rt", wanted, mixing), weights, folds)
    best: _Trial | None = None
    for penalty in _PENALTIES:
        coefficients = trial.solve(penalty, best.coefficients if best else None)
        predicted, actual = trial.out_of_fold(coefficients)
        error = float((weights[:, None] * (predicted - actual) ** 2).sum())
        if best and error >= best.error:
            break
        best = _Trial(penalty, coefficients, error, (weights[:, None] * predicted * actual).sum(axis=1))
    assert best
    if best.covariances.sum() <= _STANDARD_ERRORS * np.sqrt(np.square(best.covariances).sum()):
        return None
    return (
        best.coefficients if n_scores <= _TRIED_SCORES else _Ridge(matrix, wanted, weights, folds).solve(best.penalty)
    )


class _Trial(NamedTuple):
    penalty: float
    coefficients: Array
    error: float
    covariances: Array  # each row's part of that between the predictions and the targets


class _Ridge:
    """A weighted ridge regression for each fold and score, all solved together by conjugate gradients."""

    def __init__(self, matrix: Any, wanted: Array, weights: Array, folds: Array) -> None:
        self._matrix = matrix
        self._own = np.arange(len(folds)), folds
        is_training = folds[:, None] != np.arange(N_CROSS_FITTING_FOLDS)
        self._weights = (is_training * weights[:, None]).astype(np.float32)[:, :, None]
        totals = self._weights.sum(axis=0).clip(1e-30)
        means = np.einsum("rf,rs->fs", self._weights[:, :, 0], wanted) / totals
        self._centred = (wanted[:, None] - means).astype(np.float32)
        self._right_side = _product(matrix.T, self._weights * self._centred)

    def solve(self, penalty: float, start: Array | None = None) -> Array:
        def times_gram(values: Array) -> Array:
            return _product(self._matrix.T, self._weights * _product(self._matrix, values)) + penalty * values

        solution = np.zeros_like(self._right_side) if start is None else start.copy()
        residual = self._right_side - times_gram(solution)
        direction = residual.copy()
        squares = _dots(residual, residual)
        enough = _TOLERANCE * _dots(self._right_side, self._right_side)
        for _ in range(_MOST_STEPS):
            if (squares <= enough).all():
                break
            change = times_gram(direction)
            step = squares / _dots(direction, change).clip(1e-30)
            solution += step * direction
            residual -= step * change
            previous = squares.clip(1e-30)
            squares = _dots(residual, residual)
            direction *= squares / previous
            direction += residual
        return solution

    def out_of_fold(self, coefficients: Array) -> tuple[Array, Array]:
        """Return each row's prediction and its target, less the mean of the other folds."""
        return _product(self._matrix, coefficients)[self._own], self._centred[self._own]


def _product(matrix: Any, values: Array) -> Array:
    return np.asarray(matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("tfs,tfs->fs", first, second))


def topics(matrix: Any) -> Array:
    """Return the leading right singular vectors as (terms, topics), roughly, by subspace iteration."""
    n_rows, n_terms = matrix.shape
    if n_rows < _FEWEST_ROWS_FOR_TOPICS:
        return np.empty((n_terms, 0))
    sample = matrix[:: -(-n_rows // _MOST_ROWS_FOR_TOPICS)]
    vectors = np.random.default_rng(0).standard_normal((n_terms, N_TOPICS + 4))
    for _ in range(_POWER_ITERATIONS):
        vectors = sample.T @ (sample @ vectors)
        sizes, rotation = np.linalg.eigh(np.einsum("ti,tj->ij", vectors, vectors))
        is_kept = sizes > 1e-12 * sizes[-1]
        vectors = np.einsum("ti,ij->tj", vectors, rotation[:, is_kept] / np.sqrt(sizes[is_kept]))
    return np.asarray(vectors[:, ::-1][:, :N_TOPICS])
