"""Whether any line separates two classes. The perceptron's rule alone can never tell that none does."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from glassnet.core import Array

_MOST_COLUMNS, _ROWS_FOR_A_COLUMN, _FEWEST_ROWS = 100, 8, 400


def is_separable(inputs: Any, is_positive: Array) -> bool | None:
    """None if a quick test cannot tell. If no line separates a sample of the rows, then none separates them all."""
    rows, columns = inputs.shape
    if columns > _MOST_COLUMNS:
        return None
    most = max(_FEWEST_ROWS, _ROWS_FOR_A_COLUMN * columns)
    sides = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
    sample = np.concatenate([side[:: -(-len(side) // most) or 1] for side in sides])
    answer = _hulls_are_apart(inputs[sample], is_positive[sample])
    return None if answer and len(sample) < rows else answer


def _hulls_are_apart(inputs: Any, is_positive: Array) -> bool | None:
    """Whether no mixture of the positive rows equals a mixture of the others. None if rounding leaves it open."""
    columns = inputs.shape[1]
    points = (inputs.toarray() if sparse.issparse(inputs) else inputs).astype(np.float64)
    points -= points[0]
    points /= np.where(size := np.abs(points).max(axis=0), size, 1)
    equations = np.vstack([points.T * np.where(is_positive, 1, -1), is_positive, ~is_positive])
    try:
        _, gap = nnls(equations, np.r_[np.zeros(columns), 1, 1])
    except RuntimeError:  # out of iterations
        return None
    return False if gap < 1e-13 else True if gap > 1e-8 else None
