"""Whether any line separates two classes. The perceptron's rule alone can never tell that none does."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from glassnet.core import Array

_MOST_WORK = 200_000_000  # rows × columns², for about a second


def is_separable(inputs: Any, is_positive: Array) -> bool | None:
    """None if finding out would take long, or rounding leaves it open.

    No line separates two sets exactly when their convex hulls meet, so this looks for a mixture of the positive rows
    that equals a mixture of the others.
    """
    rows, columns = inputs.shape
    if rows * (columns + 8) ** 2 > _MOST_WORK:
        return None
    points = (inputs.toarray() if sparse.issparse(inputs) else inputs).astype(np.float64)
    points -= points[0]
    points /= np.where(size := np.abs(points).max(axis=0), size, 1)
    equations = np.vstack([points.T * np.where(is_positive, 1, -1), is_positive, ~is_positive])
    try:
        _, gap = nnls(equations, np.r_[np.zeros(columns), 1, 1])
    except RuntimeError:  # out of iterations
        return None
    return False if gap < 1e-13 else True if gap > 1e-8 else None
