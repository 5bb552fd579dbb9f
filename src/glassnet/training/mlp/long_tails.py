"""Scaling a column with a long tail or a code such as -999, whose usual values are all but equal once standardised."""

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.data.dependence import goes_with_order
from glassnet.data.missing_codes import ends_in_a_code
from glassnet.scaling import Scaling
from glassnet.training.mlp.data import MatrixData
from glassnet.training.mlp.standardising import FEW_ROWS, LARGE

_LONG_TAIL = 10  # a column's standard deviation, over that of normal values with its median absolute deviation
_NORMAL_QUARTILE = 0.6745
_USUAL_DEVIATIONS = 3
_SAMPLE_ROWS = 1000
_SCREENING_ROWS = 100


def narrowed_for_tails(data: MatrixData, weights: Array, scaling: Scaling, is_regression: bool) -> Scaling:
    """Return the scaling with such a column's spread narrowed, if its usual values matter.

    The spread goes most of the way to theirs. The tail is then large, and hinders the other columns.
    A regressor's error has no bound, and a new row may lie further out still, so it narrows only for a code, and less.
    """
    rows = np.flatnonzero(weights)
    has_shared_spread = len(scaling.spread) > 1 and not np.ptp(scaling.spread)  # as the columns of an embedding do
    if sparse.issparse(data.inputs) or len(rows) < FEW_ROWS or has_shared_spread:
        return scaling
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    medians, deviations = _usual_moments(data.inputs[rows[:_SCREENING_ROWS]])

    most = LARGE if is_regression else np.inf
    offset = scaling.offset.copy()
    spread = scaling.spread.copy()
    for column in np.flatnonzero((deviations > 0) & (deviations < spread / _LONG_TAIL)):
        values = data.inputs[rows, column]
        if is_regression and not ends_in_a_code(values):
            continue
        is_usual = np.abs(values / 2 - medians[column] / 2) < deviations[column] * (_USUAL_DEVIATIONS / 2)
        order = np.argsort(values[is_usual], kind="stable")
        if _follow_their_order(data.targets[rows[is_usual][order]]):
            offset[column] = medians[column]
            spread[column] = max(deviations[column] ** 0.75 * spread[column] ** 0.25, spread[column] / most)
    return Scaling(offset, spread)


def _usual_moments(sample: Array) -> tuple[Array, Array]:
    """Return each column's median, and the standard deviation that its median absolute deviation suggests."""
    middle = len(sample) // 2
    medians = np.sort(sample, axis=0)[middle].astype(float)
    halves = np.abs(sample / 2 - medians / 2)  # so that none overflows
    return medians, np.sort(halves, axis=0)[middle] * (2 / _NORMAL_QUARTILE)


def _follow_their_order(targets: Array) -> bool:
    if targets.ndim == 1:
        return goes_with_order(targets, are_classes=True)
    return any(goes_with_order(each, are_classes=False) for each in targets.T)
