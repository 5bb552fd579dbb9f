"""Whether any line separates two classes. The perceptron's rule alone can never tell that none does."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from glassnet.core import Array

_MOST_COLUMNS = 100
# Each class's sample has this many rows for each column, or this many in all.
_ROWS_PER_COLUMN = 8
_FEWEST_ROWS = 400


def is_separable(inputs: Any, is_positive: Array) -> bool | None:
    """Return whether the classes are linearly separable, or None if a quick test cannot tell.

    If no line separates a sample of the rows, then none separates them all.
    """
    n_rows, n_columns = inputs.shape
    if n_columns > _MOST_COLUMNS:
        return None
    most_rows = max(_FEWEST_ROWS, _ROWS_PER_COLUMN * n_columns)
    sides = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
    sample = np.concatenate([side[:: max(1, math.ceil(len(side) / most_rows))] for side in sides])
    are_apart = _hulls_are_apart(inputs[sample], is_positive[sample])
    if are_apart and len(sample) < n_rows:
        return None
    return are_apart


def _hulls_are_apart(inputs: Any, is_positive: Array) -> bool | None:
    """Return whether the two classes' convex hulls have no point in common, or None if rounding leaves it open."""
    points = (inputs.toarray() if sparse.issparse(inputs) else inputs).astype(np.float64)
    points -= points[0]
    sizes = np.abs(points).max(axis=0)
    points /= np.where(sizes, sizes, 1)
    # Look for a mixture of the positive rows that equals a mixture of the others.
    equations = np.vstack([points.T * np.where(is_positive, 1, -1), is_positive, ~is_positive])
    try:
        _, residual = nnls(equations, np.r_[np.zeros(inputs.shape[1]), 1, 1])
    except RuntimeError:  # out of iterations
        return None
    if residual < 1e-13:
        return False
    return True if residual > 1e-8 else None
