"""scikit-learn's R², for targets of any size."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array

from glassnet.scaling import unit_of

_FARTHEST = 1e150  # prediction, in the targets' unit, whose square is finite


def r_squared(y: Any, predictions: Any, sample_weight: Any) -> float:
    """Return the mean R² of the targets. Each is scored in a unit of its own, where its squares fit in a float."""
    actual = check_array(y.toarray() if sparse.issparse(y) else y, ensure_2d=False, dtype=np.float64, input_name="y")
    actual = actual.reshape(len(actual), -1)
    predicted = np.reshape(predictions, (len(predictions), -1))
    if actual.shape == predicted.shape:  # or else scikit-learn says what is wrong
        units = np.array([unit_of(column) for column in actual.T])
        actual = actual / units
        with np.errstate(over="ignore"):
            predicted = (predicted / units).clip(-_FARTHEST, _FARTHEST)
    return float(r2_score(actual, predicted, sample_weight=sample_weight))
