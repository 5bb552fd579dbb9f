"""Finding the few features that matter among very many. A network would fit the others' noise before it found them."""

import math

import numpy as np

from glassnet.core import Array
from glassnet.threads import one_blas_thread

_FEWEST_KEPT = 10
_BLOCK_INPUTS = 256


def select_features(inputs: Array, feature_of_input: Array, rows: Array, targets: Array) -> Array:
    """Return which features have an input that, or whose square, goes with a target in these rows beyond chance.

    This is sure independence screening (Fan and Lv, 2008).
    """
    targets = _unit_columns(targets)
    strengths = np.zeros(feature_of_input.max() + 1)
    with one_blas_thread():
        for start in range(0, inputs.shape[1], _BLOCK_INPUTS):
            columns = slice(start, start + _BLOCK_INPUTS)
            block = inputs[rows, columns].astype(float)
            for values in (block, block**2):
                correlations = _unit_columns(values).T @ targets
                chi_squares = np.square(correlations).max(axis=1) * len(rows)
                np.maximum.at(strengths, feature_of_input[columns], chi_squares)
    beyond_chance = 2 * math.log(inputs.shape[1] * targets.shape[1] / 4)  # which lets a few through
    return np.asarray(strengths >= min(beyond_chance, np.sort(strengths)[-_FEWEST_KEPT]))


def _unit_columns(matrix: Array) -> Array:
    centred = matrix - matrix.mean(axis=0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-6))
